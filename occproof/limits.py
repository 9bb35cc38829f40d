"""Every size limit. A FLINT call cannot be interrupted, so sizes are bounded before the call."""

# Input past these is refused when it is read.
FILE_BYTES = 64 * 2**20
EXPRESSION_LENGTH = 200_000
EXPRESSION_DEPTH = 100
POLICY_DEPTH = 30
POLICY_PARTS = 10_000
PARAMETERS = 200
STATES = 1_000_000

# These refuse input where it shows them, and otherwise make a claim undecided.
EXPONENT = 100_000
NUMBER_BITS = 4_000_000
POLYNOMIAL_TERMS = 2_000_000
POLYNOMIAL_BITS = 400_000_000
SUM_TERMS = 100_000
ROOT_DEGREE = 100

# Work past these makes a claim undecided.
CHAIN_NODES = 2_000_000
DENSE_NODES = 3_000
SERIES_NODES = 600
PIECES = 5_000
SPLIT_DEPTH = 150
ROUNDS = 10_000
RACE_STEPS = 2_000
RACE_VIEWS = 100_000
RESIDUES = 64
SHIFT = 200
ENCLOSED_TERMS = 2_000
UNROLLED_STEPS = 2_048
UNROLLED_ROUNDS = 8
WINDOW = 256
SOLVER_SECONDS = 8
