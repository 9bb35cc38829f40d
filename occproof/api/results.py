"""Results, which know how to display themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from occproof.api.data import Symbols
from occproof.api.findings import Findings
from occproof.claims.verdict import Decision, Verdict
from occproof.errors import InputError
from occproof.explain.parts import numbered_through
from occproof.model.derivation import Figure, Heading, Place, PolicyDerivation, Step, listed, say
from occproof.model.problem import Claim
from occproof.model.spelling import Spellings
from occproof.model.users_names import UsersNames, told_apart
from occproof.render.page import Page, length, on_page
from occproof.render.symbols import spelling
from occproof.syntax.names import Supply
from occproof.syntax.notation import printable, text
from occproof.syntax.tree import Expr, Name, compare


def _texts(values: Mapping[str, Expr]) -> dict[str, str]:
    return {name: text(value) for name, value in values.items()}


def _with_fresh_names(decision: Decision) -> Decision:
    """Return the decision with bound names that look like no parameter of its witness."""
    if decision.witness is None:
        return decision
    supply = Supply(decision.witness)
    supply.admit([*decision.witness.values(), *decision.sides.values()])
    witness = {name: supply(x) for name, x in decision.witness.items()}
    sides = {name: supply(x) for name, x in decision.sides.items()}
    return replace(decision, witness=witness, sides=sides)


class Result:
    """The verdict on one claim. It has no truth value: use `verdict`, or `status`."""

    def __init__(self, claim: Claim, decision: Decision, symbols: Symbols | None = None) -> None:
        self._symbols = symbols or {}
        self._decision = decision = _with_fresh_names(decision)
        self.name: str | None = claim.name
        self.that: str = claim.that
        self.assume: tuple[str, ...] = claim.assume
        """The assumptions under which it was decided, beside the ranges of the parameters."""
        self.expected: str = claim.expected
        self.verdict: Verdict = decision.verdict
        self.status: str = decision.status
        """One of "ok", "unexpected", "undecided" and "skipped"."""
        self.cause: str | None = decision.cause
        self.reason: str = decision.reason
        self.relies_on: tuple[str, ...] = decision.relies_on
        """The names of the cited facts and outside deciders that the verdict used."""
        self.counterexample: str | None = decision.counterexample
        """The text of a written case that refutes a claim about every MDP or policy."""

    @property
    def witness(self) -> dict[str, Any] | None:
        """The exact point at which a refuted claim fails, as sympy numbers by name."""
        if self._decision.witness is None:
            return None
        from occproof.formulas.symbolic import to_sympy

        return {name: to_sympy(x, {}) for name, x in self._decision.witness.items()}

    @property
    def point(self) -> dict[Any, Any] | None:
        """The witness by the case's own symbols, as sympy's `subs` takes it."""
        if (witness := self.witness) is None:
            return None
        from occproof.formulas.symbolic import symbol

        return {symbol(name, self._symbols): x for name, x in witness.items()}

    def as_json(self) -> dict[str, object]:
        """Return one entry of the list `claims` of `occproof check --json`."""
        decision = self._decision
        return {
            "name": self.name,
            "that": self.that,
            "assume": list(self.assume),
            "expected": self.expected,
            "verdict": self.verdict.value,
            "status": self.status,
            "cause": self.cause,
            "witness": None if decision.witness is None else _texts(decision.witness),
            "sides": [*_texts(decision.sides).values()],
            "reason": self.reason,
            "relies_on": list(self.relies_on),
            "counterexample": self.counterexample,
        }

    def __bool__(self) -> NoReturn:
        raise TypeError("a result has three values; compare its verdict with Verdict.PROVED")

    def __str__(self) -> str:
        note = {"unexpected": f"  [EXPECTED {self.expected.upper()}]"}.get(self.status, "")
        note = "  [as expected]" if self.status == "ok" and self.cause else note
        title = " ".join(f"{self.name}: {self.that}".split() if self.name else self.that.split())
        point = ", ".join(
            f"{name} = {x}" for name, x in _texts(self._decision.witness or {}).items()
        )
        reason = f"at {point}: {self.reason}" if point else self.reason
        lines = [
            f"{self._decision.word:10} {title}{note}",
            *(f"{'':10} assuming {' '.join(x.split())}" for x in self.assume),
            *([f"{'':10} {reason}"] if reason else []),
            *(f"{'':12} {x}".rstrip() for x in (self.counterexample or "").split("\n")[:-1]),
        ]
        return "\n".join(map(printable, lines))

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        from occproof.render.markdown import derivation_markdown

        point = [compare(Name(name), "==", x) for name, x in (self._decision.witness or {}).items()]
        at = (" at ", *listed(point)) if point else ()
        reason = f": {self.reason}" if self.reason else ""
        given = f", assuming {' and '.join(self.assume)}," if self.assume else ""
        sentence = say(f"{self.that}{given} is {self.verdict.value}", *at, reason, ".")
        with spelling(told_apart(UsersNames({*(self._decision.witness or ())}, set(), set()), {})):
            return derivation_markdown([sentence])


class Derivation:
    """For some policies: μ, π̃ and the proof that μ^π̃ = μ^π, or why there is none."""

    def __init__(
        self, opening: Iterable[Step], accounts: Sequence[PolicyDerivation], spellings: Spellings
    ) -> None:
        self._accounts, self._spellings = accounts, spellings
        self.results: list[Result] = []
        """The verdicts on the claims that it states."""
        self._steps = numbered_through([*opening, *(x for own in accounts for x in own.steps)])

    def text(self, width: int = 100) -> str:
        from occproof.render import terminal

        with spelling(self._spellings):
            return terminal.derivation_text(self._steps, width)

    def latex(self, *, document: bool = False, width: str | None = None) -> str:
        """Return headings, sentences and `align*` environments; or a whole document of them.

        Formulas are broken to fit a line of this `width`, such as "8cm".
        """
        from occproof.render import latex

        with spelling(self._spellings), on_page(Page() if width is None else Page(length(width))):
            body = latex.derivation_latex(self._steps)
        return latex.document(body) if document else body

    def _body_html(self) -> str:
        from occproof.render import html

        with spelling(self._spellings):
            return html.body_html(self._steps)

    def _title(self) -> str:
        from occproof.render import terminal

        titles = (x for x in self._steps if isinstance(x, Heading) and x.level == 0)
        return next((terminal.words(x.words) for x in titles), "occproof")

    def html(self) -> str:
        """Return one page, which needs no script and no network."""
        from occproof.render import html

        return html.page(self._title(), self._body_html())

    def _figures(self) -> list[Figure]:
        """Return the figures, or raise `InputError` if there is none."""
        if found := [step for step in self._steps if isinstance(step, Figure)]:
            return found
        raise InputError("this derivation has no figure.")

    def plot(self) -> Any:
        """Return the derivation's figures, as the panels of one matplotlib figure."""
        from occproof.render import figures

        with spelling(self._spellings):
            return figures.drawn(self._figures())

    @property
    def complete(self) -> bool:
        """Whether nothing was left undecided."""
        return all(account.complete for account in self._accounts)

    def as_json(self) -> list[dict[str, object]]:
        """Return the list `policies` of `occproof derive --json`."""

        def table(values: Mapping[Place, Expr]) -> list[dict[str, str]]:
            return [
                {**dict(zip(["state", "action"], place, strict=False)), "value": text(value)}
                for place, value in values.items()
            ]

        return [
            {
                "name": account.policy,
                "parts": [
                    {
                        "conditions": [*map(text, part.conditions)],
                        "equivalence": part.outcome,
                        "reason": part.reason,
                        "occupancy": table(part.occupancy),
                        "markov": table(part.markov),
                    }
                    for part in account.parts
                ],
            }
            for account in self._accounts
        ]

    def __str__(self) -> str:
        return self.text()

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        from occproof.render.markdown import derivation_markdown

        with spelling(self._spellings):
            return derivation_markdown(self._steps)


class Report(Derivation):
    """A case's claims, with their setting and their working, and then its derivations."""

    def __init__(self, found: Findings, symbols: Symbols | None = None) -> None:
        from occproof.explain.report import report

        later = [step for account in found.accounts for step in account.steps]
        opening = [*report(found.problem, found.decisions, found.workings, later, full=found.full)]
        if found.path and not found.problem.title:
            opening.insert(0, Heading(0, (Path(found.path).stem,)))
        super().__init__(opening, found.accounts, found.problem.spellings)
        self.results = [Result(*each, symbols) for each in found.decisions]


class Theorems(Report):
    """The claims of a case that leaves its MDP or a policy free, each with its evidence."""

    @property
    def complete(self) -> bool:
        """Whether nothing was left undecided."""
        return super().complete and all(x.status != "undecided" for x in self.results)


class Proof(Derivation):
    """The derivation for one policy, with the verdict on μ^π̃ = μ^π."""

    def __init__(
        self,
        opening: Iterable[Step],
        accounts: Sequence[PolicyDerivation],
        result: Result,
        spellings: Spellings | None = None,
    ) -> None:
        super().__init__(opening, accounts, spellings or {})
        self.result, self.verdict = result, result.verdict

    def __bool__(self) -> NoReturn:
        raise TypeError("a proof may fail; compare its verdict with Verdict.PROVED")
