"""The main job in one call each, for an MDP and one policy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from occproof.api.building import MDP
from occproof.api.case import Case
from occproof.api.data import declarations, plain
from occproof.api.forms import ClosedForm, closed_form
from occproof.api.results import Proof
from occproof.claims.checker import ClaimChecker
from occproof.errors import InputError
from occproof.explain.naming import named
from occproof.explain.setting import setting
from occproof.explain.vocabulary import mu, tilde
from occproof.formats.parameters import expression
from occproof.model.derivation import Equation, formulas_in
from occproof.model.mdp import GeneralMDP
from occproof.render.terminal import pretty
from occproof.render.tex_notation import tex
from occproof.syntax.tree import Expr, Label, call

_POLICY = Label("pi")
_MOST_SHOWN = 40


class Table(Mapping[Any, Any]):
    """sympy expressions by `[state, action]`; for an occupancy, also by `[state]`."""

    def __init__(self, mdp: MDP, policy: object, assume: Sequence[object], head: str) -> None:
        self._mdp, self._played, self._assume, self._head = mdp, policy, assume, head
        self._case = Case(mdp, {"pi": policy}, assume=assume)
        if isinstance(self._case._problem.mdp, GeneralMDP):
            raise InputError(
                "MDP.any stands for every MDP, so it has no table of values. Check a claim on it, "
                "with Case(mdp, policies).check(claim)."
            )
        self._policy = _POLICY if head == "mu" else call("markov", _POLICY)

    def _form(self, key: object) -> ClosedForm:
        """Return one entry, or raise `KeyError`. A state may itself be a tuple."""
        keys = list(key) if isinstance(key, tuple) and str(key) not in self._mdp.states else [key]
        case = self._case
        place: list[Expr] = [Label(str(x)) for x in keys]
        try:
            if not self._mdp.states:
                # The actions of a walk are labels, and those of an interval are numbers.
                count = len(keys) if case._problem.mdp.has_real_states else 1
                symbols: dict[str, Any] = {}
                place[:count] = map(expression, plain(keys[:count], symbols))
                case = self._case_with(symbols)
            tree = ClaimChecker(case._problem).number(call(self._head, self._policy, *place))
        except InputError as error:
            raise KeyError(str(error)) from None
        return closed_form(case._problem, tree, case._symbols)

    def _case_with(self, symbols: Mapping[str, Any]) -> Case:
        """Return the case, with a parameter for each new symbol in a key."""
        old = self._case.parameters
        new = {name: x for name, x in declarations(symbols).items() if name not in old}
        case = Case(self._mdp, {"pi": self._played}, parameters=new, assume=self._assume)
        case._symbols = {**case._symbols, **symbols}
        return case

    def _pairs(self) -> Sequence[tuple[str, str]]:
        if not self._mdp.states:
            raise TypeError("there are infinitely many pairs; ask for one, or for a symbolic one")
        return self._mdp.pairs

    def __getitem__(self, key: object) -> Any:
        return self._form(key).sympy()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._pairs())

    def __len__(self) -> int:
        return len(self._pairs())

    def _rows(self) -> list[tuple[Expr, Any]]:
        """Return the name and the closed form of each entry that is shown."""
        name = mu if self._head == "mu" else tilde
        pairs = list(self)[:_MOST_SHOWN]
        headings = named(self._case._problem, [Equation(tuple(name(*x) for x in pairs))])[-1]
        return list(zip(formulas_in(headings), map(self._form, pairs), strict=True))

    def __repr__(self) -> str:
        if not self._mdp.states:
            return f"<{self._head} on infinitely many states>"
        rows = [
            f"{pretty(name)} = " + str(form).replace("\n", "\n    ") for name, form in self._rows()
        ]
        if len(self) > _MOST_SHOWN:
            rows.append("…")
        return "\n".join(rows)

    def _repr_latex_(self) -> str | None:
        if not self._mdp.states:
            return None
        rows = [f"{tex(name)} &= {form._mathjax()}" for name, form in self._rows()]
        if len(self) > _MOST_SHOWN:
            rows.append(r"&\vdots")
        return "$$\\begin{aligned}" + r" \\ ".join(rows) + "\\end{aligned}$$"


def occupancy(mdp: MDP, policy: object, *, assume: Sequence[object] = ()) -> Table:
    """Return μ^π: expected discounted visits, t = 0 included, not normalised."""
    return Table(mdp, policy, assume, "mu")


def markov_policy(mdp: MDP, policy: object, *, assume: Sequence[object] = ()) -> Table:
    """Return the probabilities of π̃, with `nan` where it has no row."""
    return Table(mdp, policy, assume, "prob")


def prove_equivalence(mdp: MDP, policy: object, *, assume: Sequence[object] = ()) -> Proof:
    """Decide μ^π̃ = μ^π, and derive it."""
    case = Case(mdp, {"pi": policy}, ["equivalent('pi', markov('pi'))"], assume=assume)
    [result] = case.check()
    accounts = case._accounts(["pi"], False, None, 1)
    return Proof(setting(case._problem), accounts, result, case._problem.spellings)
