"""The rows of a policy that is greedy for a formula, or proportional to one."""

from collections.abc import Mapping

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, Infinite, Scalar, total
from occproof.backends.finite.instantiated import InstantiatedMDP, Weights
from occproof.errors import Undefined
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator, greatest
from occproof.model.policy import FromFormula
from occproof.syntax.tree import Expr


def weights_of(values: Evaluator, policy: FromFormula) -> Mapping[str, Weights]:
    """Return for each state the weights of its actions. None is negative, and not all are 0.

    Every state counts, whether or not it is reached: with one bad row the policy is undefined.
    """

    def found() -> Mapping[str, Weights]:
        first = values.in_first(values.piece)
        if policy.kind == "greedy":
            return {state: _maximisers(first, row) for state, row in policy.entries.items()}
        return {state: _valid(first, policy, state) for state in policy.entries}

    return values.piece.memoize(("weights", policy), found)


def _maximisers(values: Evaluator, row: Mapping[str, Expr]) -> Weights:
    scores = {action: values.number(x) for action, x in row.items()}
    best = greatest(values.piece, *scores.values())
    return {a: ONE for a, x in scores.items() if extended.related(values.piece, x, Sign.ZERO, best)}


def _valid(values: Evaluator, policy: FromFormula, state: str) -> Weights:
    weights: dict[str, Scalar] = {}
    for action, expr in policy.entries[state].items():
        x, subject = values.number(expr), f"the weight that {policy.name} gives to {action!r}"
        if isinstance(x, Infinite):
            raise Undefined(f"{subject} in {state!r} is infinite")
        if not values.piece.decide_or_split(x, Sign.NONNEGATIVE):
            raise Undefined(f"{subject} in {state!r} is negative")
        weights[action] = x
    if not values.piece.decide_or_split(total(weights.values()), Sign.POSITIVE):
        raise Undefined(f"all the weights of {policy.name} in {state!r} are 0")
    return weights


def formula_row(tables: InstantiatedMDP, policy: FromFormula, state: str) -> Weights:
    """Return π(a | s) = w(s, a) / Σ_b w(s, b), without the entries that are known to be 0."""

    def found() -> Weights:
        kept = {
            action: x
            for action, x in weights_of(tables.values, policy)[state].items()
            if x and not (tables.fixed_support and tables.piece.decide_or_split(x, Sign.ZERO))
        }
        whole = total(kept.values())
        return {action: tables.piece.divide(x, whole) for action, x in kept.items()}

    return tables.piece.memoize(("row", policy, state, tables.fixed_support), found)
