"""Search small MDPs and policies for a counterexample to a conjecture."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from random import Random
from tempfile import TemporaryDirectory

import hypothesis
import tomli_w
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample

from occproof.api.case import Case, check_one, from_text, workers_for
from occproof.api.results import Result
from occproof.claims.binders import moved_in
from occproof.claims.sorts import Sort
from occproof.claims.terms import TERMS
from occproof.claims.verdict import EMPTY
from occproof.errors import InputError
from occproof.formats.case import build
from occproof.formats.rules import UNIFORM
from occproof.formats.schema import ANY
from occproof.model.mdp import END
from occproof.search import counterexamples
from occproof.syntax.binders import binder_of
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Expr, Label, Name, is_call, walk
from occproof.testing import strategies

DISCOUNT = "gamma"
"""The name by which a conjecture knows the discount."""


class _OutOfTime(BaseException):
    """Hypothesis would shrink an ordinary exception."""


class _BadConjecture(BaseException):
    """Carries the faults of an `InputError` past Hypothesis."""


@dataclass(frozen=True)
class Search:
    """A conjecture, and the bounds of the search, as `occproof falsify` takes them."""

    that: str
    assume: Sequence[str] = ()
    stationary: Sequence[str] = ()
    max_states: int = 3
    tries: int = 2000
    seed: int = 0
    timeout: float | None = None


@dataclass(frozen=True)
class Outcome:
    """The end of a search. It has a case file and a result if a counterexample was found."""

    counts: Counter[str] = field(default_factory=Counter)
    """How the conjecture fared on the cases that were tried."""
    case_file: str | None = None
    result: Result | None = None


def _labels(trees: Sequence[Expr]) -> dict[Sort, list[str]]:
    """Return the labels that the conjecture gives to terms, by the sort of each argument."""
    found: dict[Sort, dict[str, None]] = {sort: {} for sort in Sort}
    nodes = [node for tree in trees for node in walk(tree) if isinstance(node, Call)]
    binders = (x for x in map(binder_of, nodes) if x and x.has_for)
    bound = {index for x in binders for clause in x.clauses for index in clause.indices}
    for node in nodes:
        sorts = TERMS[node.head].sorts(len(node.args)) if node.head in TERMS else None
        for sort, arg in zip(sorts or (), node.args, strict=False):
            while isinstance(arg, Call) and arg.head in ("markov", "@") and arg.args:
                sort, arg = Sort.POLICY if arg.head == "markov" else sort, arg.args[0]
            label = arg.text if isinstance(arg, Name | Label) else text(arg)
            if label not in {END, UNIFORM, *bound} and not isinstance(arg, Call):
                found[Sort.STATE if sort is Sort.STATE_OR_END else sort][label] = None
    return {sort: list(own) for sort, own in found.items()}


class _Conjecture:
    """What a conjecture names. Raises `InputError` if `stationary` names another policy."""

    def __init__(self, search: Search) -> None:
        trees = [*map(parse, [search.that, *search.assume])]
        labels = _labels(trees)
        nodes = [node for tree in trees for node in walk(tree)]
        self.states, self.actions = labels[Sort.STATE], labels[Sort.ACTION]
        self.variants = dict.fromkeys(text(node.args[1]) for node in nodes if is_call(node, "@"))
        self.is_symbolic = any(map(moved_in, nodes))
        self.stationary = {*labels[Sort.STATIONARY_POLICY], *search.stationary}
        self.policies = [*dict.fromkeys([*labels[Sort.POLICY], *labels[Sort.STATIONARY_POLICY]])]
        if strange := self.stationary - set(self.policies):
            raise InputError(f"the conjecture has no policy {min(strange)!r}.")
        assume = {"assume": list(search.assume)} if search.assume else {}
        self.claim = {"that": search.that, **assume, "expect": "refuted"}
        self.title = f"A counterexample to {search.that}"


def _on_every_mdp(search: Search, conjecture: _Conjecture, started: float) -> str | None:
    """Search as for a claim on every MDP, by corners and descent. Return a case file."""
    kinds = {
        x: "stationary" if x in conjecture.stationary else "history" for x in conjecture.policies
    }
    data = {
        "parameters": {DISCOUNT: "(0, 1)" if conjecture.is_symbolic else "[0, 1]"},
        "mdp": {"kind": ANY, "discount": DISCOUNT},
        "policies": {name: {ANY: kind} for name, kind in kinds.items()},
        "variants": {x: {"transitions": ANY, "rewards": ANY} for x in conjecture.variants},
        "claims": [conjecture.claim],
    }
    try:
        problem = build(data)
    except InputError:  # It names a state or an action, or its fault is found again later.
        return None
    own = counterexamples.Search(problem, problem.claims[0], seed=search.seed)
    for sizes, quick, _ in chain(*counterexamples.PLANS):
        for size in sizes:
            if search.timeout and time.monotonic() - started > search.timeout:
                return None
            is_allowed = size[0] <= search.max_states
            if is_allowed and (found := own.at_size(size, quick, counterexamples.Effort(0))):
                return f"{tomli_w.dumps({'title': conjecture.title})}\n{found.counterexample}"
    return None


def _cases(conjecture: _Conjecture, size: int) -> st.SearchStrategy[Case | None]:
    """Draw cases of the conjecture with up to `size` states; None if its assumptions fail."""

    @st.composite
    def cases(draw: st.DrawFn) -> Case | None:
        states, actions, fixed = conjecture.states, conjecture.actions, conjecture.stationary
        mdp = draw(strategies.mdps(max_states=size, states=states, actions=actions))
        policies = {
            name: draw(
                (strategies.stationary_policies if name in fixed else strategies.policies)(mdp)
            )
            for name in conjecture.policies
        }
        table = mdp._data["mdp"]
        parameters = {DISCOUNT: "(0, 1)" if conjecture.is_symbolic else table["discount"]}
        variants = {name: draw(strategies.variants(mdp)) for name in conjecture.variants}
        mdp._data = {**mdp._data, "mdp": {**table, "discount": DISCOUNT}}
        try:
            return Case(
                mdp,
                policies,
                [conjecture.claim],
                title=conjecture.title,
                parameters=parameters,
                variants=variants,
            )
        except InputError as error:
            if EMPTY not in str(error):
                raise _BadConjecture(
                    *(fault.split(": ", 1)[-1] for fault in error.faults)
                ) from None
        return None

    return cases()


def falsify(search: Search) -> Outcome:
    """A counterexample is shrunk, written as a case file, and confirmed from that text."""
    counts, started, conjecture = Counter[str](), time.monotonic(), _Conjecture(search)
    words = _on_every_mdp(search, conjecture, started)
    if (words := words or _among_drawn(search, conjecture, counts, started)) is None:
        return Outcome(counts)
    [result] = from_text(words).check()
    assert result.cause == "false"
    return Outcome(counts, words, result)


def _among_drawn(
    search: Search, conjecture: _Conjecture, counts: Counter[str], started: float
) -> str | None:
    """Try cases from the strategies, which have labels, lotteries and longer memories."""
    found: list[Case] = []

    def is_false(case: Case | None) -> bool:
        if search.timeout and time.monotonic() - started > search.timeout:
            raise _OutOfTime
        result = case and check_one(case, 0, workers_for(case, None))
        word = (result.cause or result.verdict.value) if isinstance(result, Result) else "excluded"
        if not found:  # What is tried in shrinking does not count.
            counts[word] += 1
        if case and word == "false":
            found.append(case)
        return word == "false"

    settings = hypothesis.settings(
        max_examples=max(1, search.tries // search.max_states),
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
        derandomize=False,
    )
    with TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)  # It would leave a folder where the user stands.
        try:
            for size in range(1, search.max_states + 1):
                with suppress(NoSuchExample):
                    hypothesis.find(
                        _cases(conjecture, size),
                        is_false,
                        settings=settings,
                        random=Random(search.seed),
                    )
                    break
        except _OutOfTime:
            pass
        except _BadConjecture as error:
            raise InputError(*error.args).at("the conjecture") from None
        finally:
            set_hypothesis_home_dir(None)
    return min((case.to_toml() for case in found), key=len, default=None)
