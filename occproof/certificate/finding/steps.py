"""Find the steps of a proof from the defining relations, in the checker's own symbols.

Quantifiers and cases are taken apart here. The lines come from the engines' search.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice, product
from typing import Any

from occproof.certificate import sums
from occproof.certificate.finding.lines import Context, Lines, Path, Step
from occproof.certificate.polynomials import ONE
from occproof.certificate.steps import Known
from occproof.certificate.sums import Statement, Sum, bound, free, fresh, negation, renamed
from occproof.certificate.translation import Translation
from occproof.decide.piece import Split
from occproof.errors import Undecided
from occproof.general.logic import GLANCE
from occproof.limits import PROOF_CASES

Proof = list[Step] | None
Attempt = Callable[[Context], Proof]

_MOST_INSTANCES = 6
_EFFORTS = 0, 1, 2


def _first(proofs: Iterable[Proof]) -> Proof:
    return next((x for x in proofs if x is not None), None)


def _words(x: Any) -> Iterator[str]:
    if isinstance(x, str):
        yield x
    elif isinstance(x, list | dict):
        for part in x.values() if isinstance(x, dict) else x:
            yield from _words(part)


def _pruned(before: Sequence[Step], steps: list[Step]) -> list[Step]:
    """Put in front of some steps those of the earlier ones that they rest on."""
    used = set(_words(steps))
    for step in reversed(before):
        if not used.isdisjoint(_words([step["as"], step.get("fix", [])])):
            steps = [step, *steps]
            used.update(_words(step))
    return steps


class Prover:
    """Each method refutes a statement that `path` cites, or returns None."""

    def __init__(self, theory: Translation, known: Known) -> None:
        self._theory, self._known = theory, known
        self._lines = Lines(theory, known)
        self._names = (f"h{k}" for k in count(1))
        self._prelude: list[Step] = []

    # Steps

    def _opened(self, x: Statement, path: Path) -> tuple[list[Step], list[int], Statement, Path]:
        """Fix the indices that a statement says exist."""
        steps, indices, lines = [], [], self._lines
        while x[0] == "any":
            i, name = fresh(x[1]), next(self._names)
            steps.append({"some": lines.cited(path), "fix": lines.word(i), "as": name})
            x, path = renamed(x[2], {x[1]: i}), (name,)
            indices.append(i)
        return steps, indices, x, path

    def _assumed(self, context: Context, x: Statement, path: Path) -> list[Step]:
        """Add a statement to a context. Return the steps that fix its witnesses."""
        if x[0] == "and":
            own = (self._assumed(context, y, (*path, (k,))) for k, y in enumerate(x[1]))
            return [step for steps in own for step in steps]
        if x[0] == "any":
            steps, indices, x, path = self._opened(x, path)
            context.fix(indices)
            return steps + self._assumed(context, x, path)
        self._lines.assume(context, x, path)
        return []

    def _supposing(self, context: Context, facts: Any, then: Attempt) -> Proof:
        inner = context.child()
        steps = [step for x, path in facts for step in self._assumed(inner, x, path)]
        return None if (proof := then(inner)) is None else steps + proof

    def _cases(
        self, x: Statement, path: Path, each: Callable[[int, Statement, Path], Proof]
    ) -> Proof:
        name, cases = next(self._names), []
        for k, part in enumerate(x[1]):
            if (proof := each(k, part, (name,))) is None:
                return None
            cases.append(proof)
        return [{"either": self._lines.cited(path), "as": name, "cases": cases}]

    def _lemma(self, x: Statement, by: Callable[[Statement, Path], Proof]) -> Step | None:
        proof = by(negation(x), (name := next(self._names),))
        return None if proof is None else {"lemma": self._lines.written(x), "as": name, "by": proof}

    # Logic

    def refute(
        self, context: Context, x: Statement, path: Path, effort: int, opened: Sequence[int] = ()
    ) -> Proof:
        """`opened` holds indices of which nothing is known but `x`."""
        match x:
            case ("or", parts):
                return (
                    self._each(context, x, path, effort, opened)
                    if parts[1:]
                    else self._cases(
                        x, path, lambda _, y, at: self.refute(context, y, at, effort, opened)
                    )
                )
            case ("any", *_):
                steps, indices, x, path = self._opened(x, path)
                (inner := context.child()).fix(indices)
                proof = self.refute(inner, x, path, effort, [*opened, *indices])
                return None if proof is None else steps + proof
            case ("and", parts) if parts:
                order = range(len(parts) - 1, -1, -1)
                tries = [(k, level) for level in range(GLANCE, min(effort, 0) + 1) for k in order]
                tries += [(order[0], effort)] if effort > 0 else []
                return _first(self._part(context, parts, path, *own) for own in tries)
            case ("all", i, body):
                places = [j for j in context.facts.fixed if j % 2 == i % 2][:_MOST_INSTANCES]
                own = ((renamed(body, {i: j}), (*path, j)) for j in places)
                if proof := _first(self.refute(context, *y, min(effort, 0)) for y in own):
                    return proof
            case (">" | ">=", _):
                if (
                    proof := self._sign(context, x, path, GLANCE if opened else effort)
                ) or not opened:
                    return proof
                return self._at_worst(context, x, path, effort, opened)
        return self._supposing(context, [(x, path)], lambda y: self._sign(y, None, (), effort))

    def _each(
        self, context: Context, x: Statement, path: Path, effort: int, opened: Sequence[int]
    ) -> Proof:
        """Refute each alternative. That a sum is not 0 may be refuted by an identity."""
        first = x[1][0]
        is_gap = first[0] == ">" and x == negation(("==", first[1]))
        search = self._lines.search(context, first[1], "==", set()) if is_gap else None
        proofs: list[Proof] = []
        name = next(self._names)
        for level in range(GLANCE, effort + 1) if search else [effort]:
            if search and (found := self._lines.continued(search, level)):
                return self._cases(
                    x,
                    path,
                    lambda k, _, at: self._lines.closing(context, found, [at], 2 * k - 1),
                )
            while level == effort or level > GLANCE:
                proof = self.refute(context, x[1][len(proofs)], (name,), level, opened)
                if proof is None:
                    break
                proofs.append(proof)
                if len(proofs) == len(x[1]):
                    return [{"either": self._lines.cited(path), "as": name, "cases": proofs}]
        return None

    def _part(self, context: Context, parts: Any, path: Path, k: int, effort: int) -> Proof:
        others = [(y, (*path, (j,))) for j, y in enumerate(parts) if j != k]
        own = parts[k], (*path, (k,))
        return self._supposing(context, others, lambda inner: self.refute(inner, *own, effort))

    def _at_worst(
        self, context: Context, x: Statement, path: Path, effort: int, opened: Sequence[int]
    ) -> Proof:
        """If a sum is positive somewhere, it is so where it is greatest."""
        lines, name = self._lines, next(self._names)
        if not (indices := [i for i in opened if i in free(x)]):
            return self._sign(context, x, path, effort)
        worst, other = ({i: fresh(i) for i in indices} for _ in range(2))
        there = renamed(x, worst)
        is_worst = bound("all", [*other.values()], (">=", there[1] - x[1].renamed(other)))
        inner = context.child()
        inner.fix([*worst.values()], instead=indices)
        lines.assume(inner, is_worst, (name,))
        least = {
            "least": lines.written((">=", -there[1]))[1:],
            "fix": [*map(lines.word, worst.values())],
            "as": name,
        }

        def by(y: Statement, at: Path) -> Proof:
            return self._supposing(inner, [(y, at)], lambda own: self._sign(own, y, at, effort))

        if not (lemma := self._lemma(negation(there), by)):
            return None
        cited = [lines.cited(y) for y in (path, (lemma["as"],), (name, *indices))]
        strict_first = cited if x[0] == ">" else [cited[1], cited[0], cited[2]]
        return [least, lemma, {"lines": [["1", y] for y in strict_first]}]

    # Signs

    def _sign(
        self,
        context: Context,
        x: Statement | None,
        path: Path,
        effort: int,
        view: Sum | None = None,
        cases: int = 1,
    ) -> Proof:
        """With no `x`, refute the context. `view` is the goal with the extrema chosen so far."""
        lines = self._lines
        relation, goal = negation(x) if x else (">", sums.NIL)
        view, paths = goal if view is None else view, [path] if x else []
        for name, at in lines.on_the_wrong_side(context, view):
            if cases * len(self._theory.table[name].members) <= PROOF_CASES:
                return self._by_members(context, x, path, effort, view, cases, name, at)
        attained = lines.attained(context, view)
        search = lines.search(context, goal, relation, attained)

        def directly(own: Context, y: Sum, kind: str, cited: list[Path], level: int) -> Proof:
            tried = lines.search(own, y, kind, attained)
            found = (lines.continued(tried, k) for k in range(GLANCE, level + 1))
            return next((lines.closing(own, z, cited) for z in found if z), None)

        def indirectly(level: int) -> Iterator[Proof]:
            for positive, at in context.positive if goal else ():
                yield directly(context, goal * positive, relation, [*paths, at], level)
            if level > 0:
                return
            if x and context.facts.hypotheses:
                yield directly(context, sums.NIL, ">", [], level)
            for clause, y, at in islice(self._ground_clauses(context), _MOST_INSTANCES):
                inner = context.child()
                inner.taken = (*context.taken, clause)

                def then(own: Context, is_last: bool = bool(clause[1] or inner.taken[2:])) -> Proof:
                    if not is_last:
                        return self._sign(own, x, path, 0)
                    return directly(own, goal, relation, paths, level) or directly(
                        own, sums.NIL, ">", [], level
                    )

                yield self._cases(y, at, lambda _, *z: self._supposing(inner, [z], then))  # noqa: B023

        for level in range(GLANCE, effort + 1):
            if found := lines.continued(search, level):
                return lines.closing(context, found, paths)
            if level > GLANCE and (other := _first(indirectly(level - 1))):
                return other
        return None

    def _ground_clauses(self, context: Context) -> Iterator[tuple[Any, Statement, Path]]:
        for clause in reversed(context.clauses):
            x, indices, path = clause
            places = ([j for j in context.facts.fixed if j % 2 == i % 2] for i in indices)
            for at in islice(product(*places), 0 if clause in context.taken else _MOST_INSTANCES):
                new = dict(zip(indices, at, strict=True))
                if x[0] == "or":
                    yield clause, renamed(x, new), tuple(new.get(i, i) for i in path)

    def _by_members(
        self,
        context: Context,
        x: Statement | None,
        path: Path,
        effort: int,
        view: Sum,
        cases: int,
        name: str,
        at: tuple[int, ...],
    ) -> Proof:
        """Go through the members that an extremum, at fixed indices, may be equal to."""
        own = self._theory.table[name]
        fact, cited = own.facts["attained"], (f"{name} attained", *at)
        for i in at:
            fact = renamed(fact[2], {fact[1]: i})

        def case(k: int, part: Statement, here: Path) -> Proof:
            steps, indices, part, here = self._opened(part, here)
            (inner := context.child()).fix(indices)
            *_, (_, gap) = sums.signs_in(part) or [("", sums.NIL)]
            if part == sums.FALSE:
                return self.refute(inner, part, here, effort)
            chosen = self._lines.replaced(view, (name, at), sums.atom(name, *at) - gap)
            more = cases * len(own.members)

            def then(known: Context) -> Proof:
                return self._sign(known, x, path, effort, chosen, more)

            if own.kind == "if" and k == len(own.members):  # No condition both holds and fails.
                return self.refute(inner, part, here, 0)
            proof = self._supposing(inner, [(part, here)], then)
            return None if proof is None else steps + proof

        return self._cases(fact, cited, case)

    # Lemmas and goals

    def _learn(self, context: Context, x: Statement, by: Any = None, effort: int = GLANCE) -> bool:
        """If a statement is quick to prove, add it. No lemma is worth a split of the region."""
        by = by or (lambda y, path: self.refute(context, y, path, effort))
        with suppress(Split), self._lines.without_splits():
            if lemma := self._lemma(x, by):
                self._prelude += [lemma, *self._assumed(context, x, (lemma["as"],))]
                return True
        return False

    def _resolve(self, context: Context, clause: Any, effort: int) -> None:
        """Learn a clause's last alternative: outright, or times what is positive where it holds."""
        x, indices, path = clause
        *others, last = x[1]

        def learnt(lemma: Statement, each: Any) -> bool:
            def by(y: Statement, at: Path) -> Proof:
                used = [i for i in indices if i in free(lemma)]
                steps, fixed = list[Step](), []
                for _ in used:
                    steps.append({"some": self._lines.cited(at), "as": next(self._names)})
                    fixed.append(i := fresh(y[1]))
                    steps[-1]["fix"] = self._lines.word(i)
                    y, at = renamed(y[2], {y[1]: i}), (steps[-1]["as"],)
                new = {i: self._known.fixed["sa"[i % 2]] for i in indices}
                new |= dict(zip(used, fixed, strict=True))
                (inner := context.child()).fix(fixed)
                own = renamed(x, new), tuple(new.get(i, i) for i in path)
                proof = self._cases(*own, lambda k, *z: each(inner, k, z, (y, at)))
                return None if proof is None else steps + proof

            return self._learn(context, bound("all", indices, lemma), by)

        def suppose(inner: Context, _: int, part: Any, contrary: Any) -> Proof:
            return self._supposing(
                inner, [part], lambda y: self.refute(y, contrary[0], contrary[1], GLANCE)
            )

        def exclude(inner: Context, k: int, part: Any, contrary: Any) -> Proof:
            if k < len(others):
                return self.refute(inner, part[0], part[1], effort)
            return suppose(inner, k, part, contrary)

        def vanishing(inner: Context, k: int, part: Any, contrary: Any) -> Proof:
            if k == len(others):
                return suppose(inner, k, part, contrary)

            def then(own: Context) -> Proof:  # What is at least 0, and not positive, is 0.
                is_zero = "==", part[0][1]
                lemma = self._lemma(is_zero, lambda *y: self.refute(own, y[0], y[1], 0))
                rest = lemma and suppose(own, k, (is_zero, (lemma["as"],)), contrary)
                return [lemma, *rest] if lemma and rest else None

            return self._supposing(inner, [part], then)

        if learnt(last, exclude) or last[0] not in ("==", ">=", ">") or not indices:
            return
        if all(y[0] == ">=" for y in others):
            weighted = last[1]
            for y in others:
                weighted *= -y[1]
            learnt((last[0] if last[0] == "==" else ">=", weighted), vanishing)

    def _add_margins(self, context: Context) -> None:
        """What is positive at all indices is at least its least value, which is positive."""
        while context.strict:
            x, indices, path = context.strict.pop()
            least, name = {i: fresh(i) for i in indices}, next(self._names)
            margin, lines = x.renamed(least), self._lines
            terms, words = lines.written((">", margin))[1:], [*map(lines.word, least.values())]
            self._prelude.append({"least": terms, "fix": words, "as": name})
            lines.assume(context, bound("all", indices, (">=", x - margin)), (name,))
            lines.assume(context, (">", margin), tuple(least.get(i, i) for i in path))

    def _by_one_solution(self, context: Context, goal: Statement) -> Proof:
        """On a written MDP, prove μ(s) = x(s) from the fact that x has the flow equation of μ.

        Multiply that equation by G(s, t), and take it from x(s) times G's first step.
        """
        lines, table, states = self._lines, self._theory.table, [*self._theory.offers]
        gaps = [y for relation, y in sums.signs_in(goal) if relation == "=="]
        if not states or goal[0] != "and" or not len(goal[1]) == len(gaps) == len(states):
            return None
        own = (k for k, y in table.items() if y.kind == "mu" and "first state" in y.facts)
        name = next((k for k in own if gaps[0].get(((k, (states[0],)),)) == ONE), None)
        if name is None:
            return None
        [g] = (k for k in table[name].reads if table[k].kind == "visits")
        x = [sums.atom(name, s) - gap for s, gap in zip(states, gaps, strict=True)]
        lemmas = []
        for _, flow in table[name].facts["flow"][1]:
            for s, y in zip(states, x, strict=True):
                flow = lines.replaced(flow, (name, (s,)), y)
            lemmas.append(self._lemma(("==", flow), lambda *y: self.refute(context, y[0], y[1], 0)))
        if not (steps := [y for y in lemmas if y]) or None in lemmas:
            return None

        def closing(t: int, side: int, path: Path) -> Proof:
            sign = sums.UNIT if side else -sums.UNIT
            found = [["1", lines.cited(path)], [f"{2 * side - 1}", [f"{name} first state", t]]]
            for s, lemma in enumerate(steps):
                kernel = lines.written(("==", -sign * sums.atom(g, states[s], states[t])))
                found.append([*kernel[1], [lemma["as"]]])
                step = [f"{g} first step", s * len(states) + t]
                found += ([*term, step] for term in lines.written(("==", sign * x[s]))[1:])
            return [{"lines": found}]

        def at_state(t: int, y: Statement, path: Path) -> Proof:
            return self._cases(y, path, lambda side, _, at: closing(t, side, at))

        return steps + (self._cases(negation(goal), ("contrary",), at_state) or [])

    def _guesses(self, context: Context) -> Iterator[Statement]:
        for name, own in self._theory.table.items():
            y = sums.atom(name, *own.at)
            if own.kind == "prob" and own.members:  # Its weights may sum to 1.
                yield bound("all", self._theory.variables(own.at), ("==", y - own.members[0].value))
            elif own.kind in ("max", "min", "inv"):
                yield bound("all", own.at, (">=", y))
            elif own.kind == "if":
                yield from (bound("all", own.at, ("==", y - c)) for c in (sums.NIL, sums.UNIT))
        yield from self._lines.value_ranges(context)

    def proofs(self, goals: Sequence[Statement]) -> list[list[Step]]:
        if not goals:
            return []
        context, found = Context(), []
        for name, x in self._known.facts.items():
            if name == "given":
                context = context.child(is_supposed=True)
            if not name.endswith(" attained"):
                self._prelude += self._assumed(context, x, (name,))
        for k, goal in enumerate(goals):
            if k == len(goals) - 1:
                self._prepare(context)
            attempts = (self._goal(context, goal, effort) for effort in _EFFORTS)
            if (proof := _first(attempts)) is None:
                failure = (
                    "it was not shown to be defined" if goals[k + 1 :] else "no proof was found"
                )
                raise Undecided(f"in the checker's own terms, {failure}")
            found.append(_pruned(self._prelude, proof))
            self._prelude += self._assumed(context, goal, (f"goal {k}",))
        return found

    def _prepare(self, context: Context) -> None:
        for clause in [*context.clauses]:
            if clause[0][0] == "or" and clause[0][1][1:] and not clause[2][0].startswith("goal"):
                self._resolve(context, clause, GLANCE if clause[1] else 0)
        for guess in self._guesses(context):
            self._learn(context, guess)

    def _goal(self, context: Context, goal: Statement, effort: int) -> Proof:
        if not effort and (proof := self._by_one_solution(context, goal)):
            return proof
        if effort == 1 and any(relation == ">" for relation, _ in sums.signs_in(goal)):
            self._add_margins(context)
        for guess in self._lines.by_states(goal) if effort == 1 else ():
            self._learn(context, guess, effort=1)
        return self.refute(context, negation(goal), ("contrary",), effort)


def proof(theory: Translation, known: Known, goals: Sequence[Statement]) -> Step:
    try:
        return {"goals": Prover(theory, known).proofs(goals)}
    except Split:
        raise Undecided("its lines were not found for a whole case of the parameters") from None
