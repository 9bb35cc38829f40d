"""See a claim on a written MDP as an instance of one on every finite MDP."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.claims.checker import ClaimChecker
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.freedom import conjuncts, mentions
from occproof.claims.theorems import Reading
from occproof.decide.piece import Piece
from occproof.errors import InputError, Undecided, Undefined
from occproof.formats.pair_formulas import from_formula, reward_at_pairs
from occproof.formats.rules import UNIFORM
from occproof.formulas.checker import is_arithmetic
from occproof.general.proofs import Reason
from occproof.general.theorem import Hypothesis
from occproof.model.mdp import END, FiniteMDP, GeneralMDP, Part, replaces
from occproof.model.policy import (
    Free,
    FromFormula,
    Function,
    Improved,
    Markovianized,
    Mix,
    Policy,
    Unsupported,
    free_policy,
    is_stationary,
    within,
)
from occproof.model.problem import Claim, Problem
from occproof.search.instances import mean_reward
from occproof.syntax.binders import Binder, Clause
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr, Label, Name, call, compare, names_within


class _NoInstance(Exception):
    pass


def generalised(problem: Problem, claim: Claim) -> Reading | None:
    """Return a claim on every MDP that implies this one, or None if it names labels.

    An assumption that cannot be carried over is left out, which only makes the claim stronger.
    """
    first = problem.mdp
    if not isinstance(first, FiniteMDP):
        return None
    statements = [x for own in (claim, *claim.using) for x in (own.statement, *own.assumptions)]
    used = mentions(problem, statements)
    # The numbers of a written MDP and of its policies move with the parameters.
    if used.varied or not used.has_terms:
        return None
    try:
        general = _general(problem, first, [*used.policies], [*used.variants])
        checker = ClaimChecker(general)
        statement = checker.statement(parse(claim.that))
    except (InputError, _NoInstance):
        return None
    assumptions = [*filter(is_arithmetic, conjuncts(claim.assumptions))]
    for typed in conjuncts([*map(parse, claim.assume)]):
        with suppress(InputError):
            assumptions.append(checker.statement(typed))
    lemmas = []
    for lemma in claim.using:
        with suppress(InputError):
            lemmas.append(replace(lemma, statement=checker.statement(parse(lemma.that))))
    own = replace(claim, statement=statement, assumptions=tuple(assumptions), using=tuple(lemmas))
    names = sorted(names_within(statement) & problem.region.names.keys())
    return Reading(general, own, partial(_reward_bounds, problem, [*used.variants], names))


def _tables(mdp: FiniteMDP | GeneralMDP) -> FiniteMDP:
    found = mdp if isinstance(mdp, FiniteMDP) else mdp.written
    assert found
    return found


def _general(
    problem: Problem, first: FiniteMDP, policies: list[str], variants: list[str]
) -> Problem:
    every = [first, *(problem.finite_variant(name) for name in variants)]
    if any(mdp.horizon is not None or END in _tables(mdp).start for mdp in every):
        raise _NoInstance
    ending = any(isinstance(x, GeneralMDP) and Part.TRANSITIONS in x.free for x in every) or any(
        END in _tables(mdp).effects[s][a].moves for mdp in every for s, a in first.pairs()
    )
    is_ragged = len({frozenset(row) for row in first.effects.values()}) > 1
    mdp = GeneralMDP(first.discount, ending, ragged=is_ragged)
    seen: dict[Policy, Policy] = {}
    from_formulas: dict[str, Policy] = {}

    def any_like(policy: Policy) -> Policy:
        match policy:
            case Free():
                return policy
            case FromFormula(name=name):
                return from_formulas.get(name, policy)
            case Markovianized(of):
                return Markovianized(seen_like(of), mdp)
            case Mix(parts):
                return replace(policy, parts=tuple((w, seen_like(x)) for w, x in parts))
        # A part that may be undefined would make the whole so.
        doubtful = Markovianized | Improved | FromFormula | Function | Unsupported
        if any(isinstance(part, doubtful) for part in within(policy)):
            raise _NoInstance
        if policy is problem.policies[UNIFORM] and not is_ragged:
            return free_policy(UNIFORM, UNIFORM)
        return free_policy(policy.name, "stationary" if is_stationary(policy) else "history")

    def seen_like(policy: Policy) -> Policy:
        if policy not in seen:
            seen[policy] = any_like(policy)
        return seen[policy]

    own = {name: seen_like(problem.policies[name]) for name in policies}
    general = replace(problem, mdp=mdp, policies=own, variants={}, utilities={})
    replacements = {}
    for name in variants:
        variant, formula = problem.finite_variant(name), problem.reward_formulas.get(name)
        free = frozenset(part for part in Part if replaces(variant, first, part))
        replacements[name] = replace(
            mdp,
            discount=variant.discount,
            variant=name,
            free=free if formula is None else free - {Part.REWARDS},
            reward=None if formula is None else reward_at_pairs(formula, general),
        )
    general = replace(general, variants=replacements)
    for x in own.values():
        if isinstance(x, FromFormula):
            from_formulas[x.name] = from_formula(x.name, x.kind, x.typed, general)
    seen.clear()  # What was made from such a policy still holds its formula for the written MDP.
    return replace(general, policies={x: seen_like(problem.policies[x]) for x in policies})


def _reward_bounds(
    problem: Problem, variants: list[str], names: list[str], piece: Piece
) -> Iterator[Hypothesis]:
    """Yield the bounds on mean rewards that hold all over the piece: numbers, and these names."""
    values, reason = ClaimEvaluator(piece, problem), Reason(("the range of the rewards",))
    for name in ["", *variants]:
        mdp = problem.finite_variant(name) if name else problem.mdp
        assert isinstance(mdp, FiniteMDP | GeneralMDP)
        assert isinstance(problem.mdp, FiniteMDP)
        is_free = isinstance(mdp, GeneralMDP) and Part.REWARDS in mdp.free
        is_shared = name and not replaces(mdp, problem.mdp, Part.REWARDS)
        if is_free or is_shared or name in problem.reward_formulas:
            continue
        effects = (x for row in _tables(mdp).effects.values() for x in row.values())
        reward: Expr = call("reward", Name("#s"), Name("#a"))
        reward = call("@", reward, Label(name)) if name else reward
        with suppress(Undefined, Undecided):
            rewards = {values.finite(x) for x in {mean_reward(own.rewards) for own in effects}}
            for side, relation in ((1, "<="), (-1, ">=")):
                for bound in _bounds(values, rewards, names, side):
                    pairs = (Clause(("#s", "#a"), Name("pairs")),)
                    statement = Binder("all", compare(reward, relation, bound), pairs).to_expr()
                    yield Hypothesis(statement, reason)


def _bounds(
    values: ClaimEvaluator, rewards: set[Scalar], names: list[str], side: int
) -> Iterator[Expr]:
    """Yield what is proved to be at least every reward, if `side` is 1, and else at most."""
    piece = values.piece

    def is_bound(expr: Expr) -> bool:
        x = values.finite(expr)
        return all(piece.try_prove(side * (x - reward), Sign.NONNEGATIVE) for reward in rewards)

    ends = [x for own in piece.box.values() for x in (own.low, own.high)]
    numbers = {x for x in (ZERO, ONE, -ONE, *rewards, *ends) if isinstance(x, fmpq)}
    if (best := next(filter(is_bound, sorted(numbers, reverse=side < 0)), None)) is not None:
        yield best
    signed = (Name(x) if side > 0 else call("neg", Name(x)) for x in names)
    yield from filter(is_bound, signed)
