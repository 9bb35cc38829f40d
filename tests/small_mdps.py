"""Random small MDPs, and what each deterministic policy does in them, by NumPy alone."""

import itertools
import random
from fractions import Fraction as F
from typing import NamedTuple

import numpy as np


class Small(NamedTuple):
    """`moves[s][a]` is a law on the states and "end". Episodes start in state 0."""

    moves: list
    rewards: list

    def data(self, discount=1, **more):
        def table(rows, cell):
            return {
                f"s{s}": {f"a{a}": cell(x) for a, x in enumerate(row)} for s, row in enumerate(rows)
            }

        def law(own):
            return {t if t == "end" else f"s{t}": str(x) for t, x in own.items()}

        mdp = {"discount": str(discount), "start": "s0", **more}
        return {
            "mdp": mdp
            | {"transitions": table(self.moves, law), "rewards": table(self.rewards, str)}
        }

    def policies(self):
        return itertools.product(*(range(len(row)) for row in self.moves))

    def chain(self, policy):
        size = len(self.moves)
        rows = [[self.moves[s][a].get(t, 0) for t in range(size)] for s, a in enumerate(policy)]
        paid = [self.rewards[s][a] for s, a in enumerate(policy)]
        return np.array(rows, float), np.array(paid, float)


def drawn(seed, rewards=(-2, -1, 0, 0, 0, 1, 2), most=4):
    rng = random.Random(seed)
    size = rng.randint(2, most)

    def law():
        targets = rng.sample([*range(size), "end"], rng.choice([1, 1, 2]))
        share = F(1, rng.randint(2, 3))
        return dict(zip(targets, [share, 1 - share] if len(targets) > 1 else [1], strict=True))

    moves = [[law() for _ in range(rng.randint(1, 3))] for _ in range(size)]
    return Small(moves, [[rng.choice(rewards) for _ in row] for row in moves])


def cesaro(matrix):
    """The lazy chain has the same limit, and no period."""
    power = np.linalg.matrix_power((np.eye(len(matrix)) + matrix) / 2, 2**14)
    return np.where(power > 1e-9, power, 0)


def ends(matrix):
    return 1 - cesaro(matrix)[0].sum()


def reach(matrix, state):
    stopped = matrix.copy()
    stopped[state] = np.eye(len(matrix))[state]
    return cesaro(stopped)[0, state]


def total(matrix, paid, state=0):
    """Return the undiscounted value, which is NaN if it is undefined."""
    limit = cesaro(matrix)
    forever = paid[limit[state] > 0]
    if forever.any():
        return sum({np.inf * np.sign(x) for x in forever if x}, 0.0)
    moving = np.diag(limit) == 0
    cut = matrix * moving[:, None]
    return np.linalg.solve(np.eye(len(paid)) - cut, paid * moving)[state]
