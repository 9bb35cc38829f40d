from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import variable

p, q = variable(Parameter("p")), variable(Parameter("q"))


def test_similar_formulas_do_not_share_a_hash():
    assert len({hash(p - fmpq(1, k)) for k in range(1, 200)}) == 199


def test_a_formula_has_one_hash_however_it_was_made():
    assert hash((p * p - 1) / (p + 1) + q - q) == hash(p - 1)
