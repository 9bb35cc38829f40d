"""Decide a claim: check its lemmas, and then evaluate it or search, as what is free requires."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from occproof.claims.evaluator import uses_model
from occproof.claims.freedom import conjuncts, is_free
from occproof.claims.verdict import Decision, Verdict, by_evaluation, rated, undecided
from occproof.decide import trust
from occproof.errors import shortened
from occproof.model.problem import Claim, Problem
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Name, names_in, walk

_MANY, _TOO_MANY = 6, 9
"""With so many parameters, evaluation may not end in time, and the searches go before it."""
_ORDERS = {*map(Name, ["<", "<=", ">", ">="])}
_EXTREMA = {"best_value", "optimal", "abs", "max", "min", "max of", "min of", "tv_mu", "sup", "inf"}

_Known = dict[Hashable, tuple[Decision | None, trust.Rules]]
_lemmas: WeakKeyDictionary[Problem, _Known] = WeakKeyDictionary()


def decide(problem: Problem, claim: Claim, *, explained: bool = False) -> Decision:
    """Decide a claim. If `explained`, a proof from the defining relations is written out.

    Raises `InputError` if nothing meets its assumptions.
    """
    return rated(problem, claim, partial(_remembered, explained=explained))


def _remembered(problem: Problem, claim: Claim, *, explained: bool = False) -> Decision | None:
    """A claim with a name may be a lemma, and is decided only once."""
    if claim.name is None or explained:
        return _decided(problem, claim, explained)
    known = _lemmas.setdefault(problem, {})
    key = claim.place, claim.name, claim.that, claim.assume
    return trust.recalled(known, key, lambda: _decided(problem, claim, explained))


def _is_proved(problem: Problem, claim: Claim) -> bool:
    found = _remembered(problem, claim)
    return found is not None and found.verdict is Verdict.PROVED


def _why_unusable(problem: Problem, claim: Claim) -> str:
    """Return why a lemma of the claim is no hypothesis, or "" if all are."""
    own = [*conjuncts(claim.assumptions)]
    for lemma in claim.using:
        if not _is_proved(problem, lemma):
            return f"it uses “{lemma.name}”, which was not proved"
        for typed, needed in zip(lemma.assume, lemma.assumptions, strict=True):
            is_there = all(x in own for x in conjuncts([needed]))
            follows = replace(claim, that=typed, statement=needed, name=None, using=())
            if not is_there and not _is_proved(problem, follows):
                words = shortened(text(parse(typed)))
                return f"it uses “{lemma.name}”, which assumes {words}, and this claim does not"
    return ""


def _compares(claim: Claim) -> bool:
    """Return whether evaluating a claim needs signs, which cost far more than identities."""
    nodes = (x for expr in (claim.statement, *claim.assumptions) for x in walk(expr))
    return any(x.head in _EXTREMA if isinstance(x, Call) else x in _ORDERS for x in nodes)


def _reruns_symbolic_horizon(problem: Problem, claim: Claim) -> bool:
    """Return whether a Markov policy's rows may hold powers γ^H, and be raised to H again."""
    horizons = (mdp.horizon for mdp in (problem.mdp, *problem.variants.values()))
    is_symbolic = any(x is not None and names_in(x) for x in horizons)
    heads = {x.head for x in walk(claim.statement) if isinstance(x, Call)}
    return is_symbolic and not heads.isdisjoint({"markov", "realizable"})


def _decided(problem: Problem, claim: Claim, explained: bool) -> Decision | None:
    with trust.only_searching():
        complaint, of_lemmas = trust.traced(lambda: _why_unusable(problem, claim))
    if complaint:
        return undecided(complaint)
    has_free_part = is_free(problem, [claim.statement, *claim.assumptions])
    count = len(problem.region.parameters) if uses_model(claim.statement) else 0
    evaluated = None
    is_costly = count > 0 and _reruns_symbolic_horizon(problem, claim)
    if not has_free_part and count < _MANY and not is_costly:
        evaluated = by_evaluation(problem, claim)
        if evaluated is None or evaluated.verdict is not Verdict.UNDECIDED:
            return evaluated

    from occproof.search.attempts import Attempts  # It loads NumPy and SciPy.

    attempts = Attempts(problem, claim, of_lemmas, evaluated, explained)
    steps = [partial(step, effort) for effort in range(3) for step in attempts.at_each_effort]
    if has_free_part:
        return attempts.first([*steps, attempts.by_entries])
    if evaluated:
        return attempts.first(steps)
    early = (len(steps) if count >= _TOO_MANY else 4) if is_costly or _compares(claim) else 2
    return attempts.first([*steps[:early], attempts.evaluation, *steps[early:]])
