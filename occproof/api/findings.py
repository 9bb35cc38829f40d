"""Everything that a report says of some cases: each claim's verdict, and each derivation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from occproof.api.workers import OutOfTime, Workers
from occproof.claims.advice import when_out_of_time
from occproof.claims.verdict import Decision, Verdict, undecided
from occproof.errors import InputError, Undecided
from occproof.explain.freedom import is_free_policy
from occproof.explain.plans import has_optima, optima_in
from occproof.formats.claims import read_claim
from occproof.model.derivation import PolicyDerivation, Step
from occproof.model.policy import is_stationary
from occproof.model.problem import Claim, Problem
from occproof.search.deciding import decide
from occproof.syntax.notation import text
from occproof.syntax.tree import Label, call


@dataclass(frozen=True)
class Findings:
    """A case and the policies to derive. `examine` fills in the rest."""

    problem: Problem
    policies: Sequence[str]
    path: str = ""
    decisions: list[tuple[Claim, Decision]] = field(default_factory=list)
    accounts: list[PolicyDerivation] = field(default_factory=list)
    full: bool = False
    """Whether nothing is to be summarised."""
    workings: list[list[Step]] | None = None
    """If it is a list, `examine` puts there the working of each claim."""
    stationary_markov: bool = True
    """Whether π̃ is derived for a stationary policy, which is its own."""

    def opening(self, decisions: Sequence[tuple[Claim, Decision]], *key: Step) -> Iterator[Step]:
        """Yield the setting with its diagram, and these claims after a `key` to their notation."""
        from occproof.explain.claims import verdicts
        from occproof.explain.setting import setting
        from occproof.explain.tables import diagram

        yield from setting(self.problem, diagram(self.problem))
        if decisions:
            yield from verdicts(self.problem, decisions, *key, full=self.full)


def as_decision(problem: Problem, claim: Claim, found: Decision | Undecided) -> Decision:
    """Return a worker's answer as a decision. Work that was cut short is undecided."""
    if isinstance(found, OutOfTime):
        return undecided(f"{found}{when_out_of_time(problem, claim)}")
    return undecided(str(found)) if isinstance(found, Undecided) else found


def as_account(name: str, found: PolicyDerivation | InputError | Undecided) -> PolicyDerivation:
    """Return a worker's answer as a derivation, which says so if it was cut short."""
    from occproof.explain.accounts import failed, heading

    if isinstance(found, InputError):
        raise found
    if isinstance(found, Undecided):
        failure, steps = failed((), found)
        return PolicyDerivation(name, (heading(name), *steps), (failure,))
    return found


def derived(
    problem: Problem, name: str, *, full: bool, figures: bool = True, stationary_markov: bool = True
) -> PolicyDerivation:
    """Derive μ^π̃ = μ^π: in closed form, or from the defining relations if the policy is free."""
    from occproof.explain.claims import equivalence

    if not is_free_policy(problem, name):
        from occproof.explain.dispatch import explain

        markov = stationary_markov or not is_stationary(problem.policies[name])
        return explain(problem, name, full=full, figures=figures, markov=markov)
    if own := problem.definitions.keys() & {("equivalent", 2), ("markov", 1)}:
        reason = f"the case defines its own {min(own)[0]}, so the equivalence cannot be stated"
        return as_account(name, Undecided(reason))
    that = text(call("equivalent", Label(name), call("markov", Label(name))))
    claim = read_claim({"that": that}, problem)
    return equivalence(problem, name, claim, decide(problem, claim, explained=True), full=full)


def _work(problem: Problem, subject: Claim | str, **options: bool) -> Decision | PolicyDerivation:
    if isinstance(subject, Claim):
        return decide(problem, subject, explained=True)
    return derived(problem, subject, **options)


def tasks_of(cases: Sequence[Findings]) -> list[tuple[int, Claim | str]]:
    """Return each claim, and each policy by name, with the number of its case."""
    subjects: list[list[Claim | str]] = [[*x.problem.claims, *x.policies] for x in cases]
    return [(i, x) for i, own in enumerate(subjects) for x in own]


def examine(
    cases: Sequence[Findings],
    timeout: float | None,
    jobs: int,
    advance: Callable[[], None] = lambda: None,
    *,
    figures: bool = True,
) -> None:
    """Decide the claims and derive the policies of `cases`, calling `advance` after each."""
    tasks = tasks_of(cases)
    work = partial(
        _work,
        full=any(case.full for case in cases),
        figures=figures,
        stationary_markov=any(case.stationary_markov for case in cases),
    )
    with Workers([case.problem for case in cases], timeout, jobs) as workers:
        for (i, subject), found in zip(tasks, workers.perform(work, tasks), strict=True):
            if isinstance(found, InputError):
                raise found.at(cases[i].path)
            if isinstance(subject, Claim):
                assert not isinstance(found, PolicyDerivation)
                cases[i].decisions.append((subject, as_decision(cases[i].problem, subject, found)))
            else:
                assert not isinstance(found, Decision)
                cases[i].accounts.append(as_account(subject, found))
            advance()
        for number, case in enumerate(cases):
            _explain(case, number, workers)


_Writer = Callable[[Problem, Claim, Decision], list[Step]]


def _written(problem: Problem, task: tuple[_Writer, Claim, Decision]) -> list[Step]:
    write, claim, decision = task
    return write(problem, claim, decision)


def _optima(problem: Problem, claim: Claim, _: Decision) -> list[Step]:
    return [*optima_in(problem, claim)]


def _explain(case: Findings, number: int, workers: Workers[Problem]) -> None:
    """Write optima, workings and plots as tasks apart, so that none can cost a verdict."""
    from occproof.explain.working.claims import has_working, left_out, plot, working

    def written(write: _Writer, wanted: set[int]) -> Iterator[tuple[int, list[Step] | Exception]]:
        # A proof has solved the whole region once. One point says nothing of what that costs.
        for verdict in (Verdict.PROVED, Verdict.REFUTED):
            tasks = {
                i: (number, (write, claim, decision))
                for i, (claim, decision) in enumerate(case.decisions)
                if decision.verdict is verdict and i in wanted
            }
            found = workers.perform(_written, [*tasks.values()], briefly=verdict is Verdict.REFUTED)
            yield from zip(tasks, found, strict=True)

    unsolved: set[int] = set()
    wanted = {i for i, (claim, _) in enumerate(case.decisions) if has_optima(case.problem, claim)}
    for i, own in written(_optima, wanted):
        if isinstance(own, Exception):
            unsolved.add(i)
            own = [left_out("closed form of the optimum", own)]
        claim, decision = case.decisions[i]
        case.decisions[i] = claim, replace(decision, optima=tuple(own))
    if case.workings is None:
        return
    case.workings.extend([] for _ in case.decisions)
    wanted = {i for i, x in enumerate(case.decisions) if has_working(case.problem, *x)}
    for name, write, places in (("working", working, wanted - unsolved), ("plot", plot, wanted)):
        for i, own in written(write, places):
            case.workings[i] += [left_out(name, own)] if isinstance(own, Exception) else own
