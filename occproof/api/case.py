"""A case, and what can be asked of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from occproof.api.building import MDP, policy_tables, with_declarations
from occproof.api.data import (
    claim_table,
    listed,
    plain,
    python_wording,
    refuse_capture,
    refuse_truth_values,
    warn_of_assumptions,
)
from occproof.api.findings import Findings, as_account, as_decision, derived, examine
from occproof.api.results import Derivation, Report, Result, Theorems
from occproof.api.workers import Workers, perform, require_limits, within
from occproof.claims.checker import ClaimChecker
from occproof.claims.verdict import Decision
from occproof.errors import InputError, Undecided
from occproof.explain.freedom import is_free_policy, is_general
from occproof.formats.case import build, with_values
from occproof.formats.claims import read_claim
from occproof.formats.parameters import expression as read_expression
from occproof.formats.parameters import rational
from occproof.formats.rules import UNIFORM
from occproof.formats.toml import parse_toml, read_text
from occproof.model.derivation import PolicyDerivation
from occproof.model.problem import Claim, Problem
from occproof.search.deciding import decide
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr, is_call

if TYPE_CHECKING:
    from occproof.api.forms import ClosedForm
    from occproof.trials.sampling import Estimate

T = TypeVar("T")

_LEAST_READING_SECONDS = 3


class Case:
    """An MDP with named policies and claims. A claim is a statement, or a mapping as in a file.

    With no MDP, the claims are about the parameters alone.
    """

    def __init__(
        self,
        mdp: MDP | None = None,
        policies: Mapping[str, object] | None = None,
        claims: Sequence[object] = (),
        *,
        title: str = "",
        utilities: Mapping[str, object] | None = None,
        define: Mapping[str, object] | None = None,
        variants: Mapping[str, Mapping[str, object]] | None = None,
        latex: Mapping[str, str] | None = None,
        parameters: Mapping[str, object] | None = None,
        assume: Sequence[object] = (),
    ) -> None:
        if not isinstance(mdp, MDP | None) or not isinstance(policies or {}, Mapping):
            raise InputError("a case takes an MDP, and then a mapping from names to policies.")
        refuse_truth_values(*listed(assume))
        symbols = dict(mdp._symbols) if mdp else {}
        base: Mapping[str, Any] = mdp._data if mdp else {"parameters": {}, "assume": []}
        known = [*symbols, *base["parameters"]]
        own = {
            "title": title,
            "utilities": utilities or {},
            "define": define or {},
            "variants": variants or {},
            "latex": latex or {},
            "policies": policy_tables(policies or {}),
            "claims": [*map(claim_table, listed(claims))],
            "parameters": parameters or {},
            "assume": listed(assume),
        }
        data = {**base, **plain(own, symbols, known=known)}
        data["parameters"] = {**base["parameters"], **data["parameters"]}
        data["assume"] = [*base["assume"], *data["assume"]]
        data = with_declarations(data, symbols)
        with python_wording(symbols):
            problem = replace(build(data), notes=mdp.notes if mdp else ())
        abbreviated = [claims, mdp._assume if mdp else (), assume, define, utilities, variants]
        refuse_capture(abbreviated, problem.definitions)
        warn_of_assumptions(symbols, problem.region)
        self._set(data, problem, symbols, "", list(policies or ()))

    def _set(
        self,
        data: Mapping[str, Any],
        problem: Problem,
        symbols: Mapping[str, Any],
        path: str,
        shown: Sequence[str],
    ) -> Case:
        """Become the case that was built from `data`. `shown` names the policies to derive."""
        self._data, self._problem, self._symbols, self._shown = data, problem, symbols, shown
        self.path: str = path
        self.title: str = problem.title
        self.notes: tuple[str, ...] = problem.notes
        self.parameters: tuple[str, ...] = tuple(problem.region.names)
        self.claims: tuple[str, ...] = tuple(claim.that for claim in problem.claims)
        return self

    @property
    def symbols(self) -> dict[str, Any]:
        """The sympy symbol by which results know each parameter that has a range."""
        from occproof.formulas.symbolic import symbol

        return {p.name: symbol(p.name, self._symbols) for p in self._problem.region.parameters}

    def given(self, /, **values: object) -> Case:
        """Return the case with some parameters set, as `--set` does."""
        try:
            data, problem = with_values(
                self._data, Path(self.path).parent, self._problem, plain(values, {})
            )
        except InputError as error:
            raise error.at(self.path) from None
        return Case.__new__(Case)._set(data, problem, self._symbols, self.path, self._shown)

    def _emptied(self) -> Case:
        """Return the case on an empty region, where every claim is skipped."""
        region = self._problem.region.narrowed([parse("0 == 1")])
        problem = replace(self._problem, region=region, narrowed=True)
        return Case.__new__(Case)._set(self._data, problem, self._symbols, self.path, self._shown)

    @overload
    def check(self, *, timeout: float | None = None, jobs: int = 1) -> list[Result]: ...

    @overload
    def check(self, claim: object, *, timeout: float | None = None, jobs: int = 1) -> Result: ...

    def check(
        self, claim: object = None, *, timeout: float | None = None, jobs: int = 1
    ) -> list[Result] | Result:
        """Decide each of the case's claims, or only a new one, each within `timeout` seconds."""
        if claim is None:
            return [_unless_bad(result) for _, result in check_all([self], timeout, jobs)]
        if isinstance(claim, list | tuple):
            raise InputError("check takes one claim. Write [case.check(x) for x in claims].")
        # The claim is written for the region as it is now, so it is never skipped.
        problem = replace(self._problem, narrowed=False)
        with python_wording({}):
            own = read_claim(self._plain(claim_table(claim)), problem)
        [found] = perform(decide, [problem], [(0, own)], timeout, jobs)
        return _unless_bad(_result(self, own, found))

    def _plain(self, value: object) -> Any:
        """Return a question as data. A symbol in it stands for the parameter of its name."""
        symbols: dict[str, Any] = {}
        data = plain(value, symbols, known=self.parameters)
        refuse_capture(value, self._problem.definitions)
        new = {name: x for name, x in symbols.items() if x != self._symbols.get(name)}
        warn_of_assumptions(new, self._problem.region)
        return data

    def _tree(self, expression: object) -> Expr:
        refuse_truth_values(expression)
        return read_expression(self._plain(expression))

    def eval(self, expression: object, *, timeout: float | None = None) -> ClosedForm:
        """Return the closed form of an expression, or where a statement is true."""
        with python_wording({}):
            return self._evaluated(self._tree(expression), timeout)

    def _evaluated(self, tree: Expr, timeout: float | None = None) -> ClosedForm:
        from occproof.api.forms import closed_form

        checked = ClaimChecker(self._problem).either(tree)
        return closed_form(self._problem, checked, self._symbols, timeout)

    def _answer(self, work: Callable[[Problem, Any], T], what: object, timeout: float | None) -> T:
        """Return `work(problem, what)`, or raise `Undecided` past the time limit."""
        return within(timeout, partial(work, self._problem, what))

    def enclose(
        self, expression: object, width: object, *, timeout: float | None = None
    ) -> tuple[Fraction, Fraction]:
        """Return decimals at most `width` apart, between which a constant is proved to lie."""
        from occproof.api.points import enclose_constant, fraction

        tree = ClaimChecker(self._problem).quantity(self._tree(expression))
        size = rational(plain(width, {}))
        if size is None or size <= 0:
            raise InputError("the width must be a positive number.")
        found = self._answer(enclose_constant, (tree, size), timeout)
        low, high = map(fraction, found)
        return low, high

    def estimate(
        self, term: str, *, samples: int = 10_000, seed: int = 0, timeout: float | None = None
    ) -> Estimate:
        """Sample a term such as "trials(f, pi, 10, 100)". The result proves nothing."""
        from occproof.api.points import sampled

        tree = ClaimChecker(self._problem).quantity(self._tree(term))
        if not is_call(tree, "trials"):
            raise InputError("only trials(f, P, K) and trials(f, P, K, H) can be sampled.")
        return self._answer(sampled, (tree, samples, seed), timeout)

    def derive(
        self, *policies: str, full: bool = False, timeout: float | None = None, jobs: int = 1
    ) -> Derivation:
        """Derive μ, π̃ and their equivalence for the named policies, or for all.

        If the case has no MDP, or leaves that or a policy free, and no policy is named, prove its
        claims. Large models and long proofs are summarised, unless `full`.
        """
        from occproof.explain.setting import setting

        is_of_claims = is_general(self._problem) and self._problem.claims
        if not policies and (is_of_claims or not self._problem.policies):
            examine([found := replace(self._findings(), full=full)], timeout, jobs)
            return Theorems(found, self._symbols)
        accounts = self._accounts(policies, full, timeout, jobs)
        return Derivation(setting(self._problem), accounts, self._problem.spellings)

    def _accounts(
        self, policies: Sequence[str], full: bool, timeout: float | None, jobs: int
    ) -> list[PolicyDerivation]:
        """Derive the named policies: if none is named the case's own, or else the uniform one."""
        from occproof.api.points import policy_named

        names = policies or self._shown or [UNIFORM]
        for name in names:
            policy_named(self._problem, name)
        tasks = [(0, name) for name in names]
        found = perform(partial(derived, full=full), [self._problem], tasks, timeout, jobs)
        return [as_account(*each) for each in zip(names, found, strict=True)]

    def _findings(self) -> Findings:
        """Return the case as a report's subject, with nothing found yet."""
        problem, names = self._problem, self._shown or [*self._problem.policies]
        if problem.claims:  # They say more of a free policy than its own derivation would.
            names = [name for name in names if not is_free_policy(problem, name)]
        return Findings(problem, names, self.path)

    def _for_report(self, *, claims: bool) -> Findings:
        """With `claims`, no policy is derived."""
        found = replace(self._findings(), workings=[], stationary_markov=False)
        return replace(found, policies=()) if claims else found

    def report(
        self, *, claims: bool = False, timeout: float | None = None, jobs: int = 1
    ) -> Report:
        """Return the claims with their setting and their working, and then each derivation.

        With `claims`, the derivations are left out.
        """
        examine([found := self._for_report(claims=claims)], timeout, jobs)
        return Report(found, self._symbols)

    def sample(
        self, policy: str, *, episodes: int, horizon: int = 100, seed: int = 0
    ) -> list[tuple[int, str, str, Fraction, str]]:
        """Draw the rows of a log. An episode that lasts is cut after `horizon` steps."""
        from occproof.api.points import sampled_rows

        if min(episodes, horizon) < 1:
            raise InputError("the episodes and the horizon must each be at least 1.")
        return sampled_rows(self._problem, policy, episodes, horizon, seed)

    def certify(self, *, timeout: float | None = None, jobs: int = 1) -> dict[str, Any]:
        """Return a certificate, as data for `json.dump`. It lists what it does not cover."""
        from occproof.api.certificates import certificate

        return certificate(self._problem, timeout, jobs)[0]

    def to_toml(self, *, markov: Sequence[str] = ()) -> str:
        """Return a case file that needs no other. For each policy in `markov`, π̃ is added too."""
        from occproof.api.points import rule_of
        from occproof.formats.export import as_toml

        problem, names = self._problem, [*map(str, listed(markov))]
        if taken := {f"markov_{name}" for name in names} & problem.policies.keys():
            raise InputError(f"there is already a policy {min(taken)!r}.")
        tables = self._data.get("policies", {})
        if any("function" in table for table in tables.values()):
            raise InputError("a Python function cannot be written to a case file.")
        learnt = [name for name, table in tables.items() if table.keys() & {"clone", "spibb"}]
        rules = {name: rule_of(problem, name, markov=False) for name in learnt}
        rules |= {f"markov_{name}": rule_of(problem, name, markov=True) for name in names}
        return as_toml(self._data, problem, rules)

    def __repr__(self) -> str:
        return f"<Case {self.title or self.path!r} with {len(self.claims)} claims>"


def _unless_bad(result: T | InputError) -> T:
    """Return what a worker found, or raise the error that it returned."""
    if isinstance(result, InputError):
        raise result
    return result


def _result(
    case: Case, claim: Claim, found: Decision | InputError | Undecided
) -> Result | InputError:
    """Return a worker's answer as a result."""
    if isinstance(found, InputError):
        return found.at(case.path)
    return Result(claim, as_decision(case._problem, claim, found), case._symbols)


def check_all(
    cases: Sequence[Case], timeout: float | None, jobs: int
) -> Iterator[tuple[Case, Result | InputError]]:
    """Yield a result for each claim of each case, in order."""
    problems = [case._problem for case in cases]
    tasks = [(i, claim) for i, problem in enumerate(problems) for claim in problem.claims]
    for (i, claim), found in zip(
        tasks, perform(decide, problems, tasks, timeout, jobs), strict=True
    ):
        yield cases[i], _result(cases[i], claim, found)


def workers_for(case: Case, timeout: float | None) -> Workers[Problem]:
    """Return a worker for `check_one`, which keeps what it solves from claim to claim."""
    return Workers([case._problem], timeout)


def check_one(case: Case, number: int, workers: Workers[Problem]) -> Result | InputError:
    """Decide the claim with this number, counted from 0. Bad input is returned, not raised."""
    claim = case._problem.claims[number]
    [found] = workers.perform(decide, [(0, claim)])
    return _result(case, claim, found)


def from_text(words: str, path: str = "") -> Case:
    """Read the text of a case file. `path` goes into errors, and other paths start beside it."""
    try:
        data = parse_toml(words)
        problem = build(data, Path(path).parent)
    except InputError as error:
        raise error.at(path) from None
    shown = [name for name in problem.policies if name != UNIFORM]
    return Case.__new__(Case)._set(data, problem, {}, path, shown)


def time_to_read(timeout: float | None) -> float | None:
    """Reading a case also loads libraries, for which a short time limit is not meant."""
    require_limits(timeout)
    return None if timeout is None else max(timeout, _LEAST_READING_SECONDS)


def unread(path: str | PathLike[str], reason: Undecided) -> Undecided:
    """Return the error for a file whose reading was cut short."""
    return Undecided(f"{path} was not read and validated: {reason}")


def load(path: str | PathLike[str], *, timeout: float | None = None) -> Case:
    """Read and validate a case file. Nothing is solved. Past `timeout`, raise `Undecided`."""
    try:
        words = read_text(Path(path))
    except InputError as error:
        raise error.at(str(path)) from None
    try:
        return within(time_to_read(timeout), partial(from_text, words, str(path)))
    except Undecided as reason:
        raise unread(path, reason) from None
