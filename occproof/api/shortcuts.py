"""The main job in one call each, for an MDP and one policy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from occproof.api.building import MDP
from occproof.api.case import Case
from occproof.api.data import plain
from occproof.api.results import ClosedForm, Proof
from occproof.claims.checker import ClaimChecker
from occproof.errors import InputError
from occproof.explain.naming import named
from occproof.explain.setting import setting
from occproof.explain.vocabulary import mu, tilde
from occproof.formats.parameters import expression
from occproof.model.derivation import Equation, formulas_in
from occproof.model.mdp import FiniteMDP
from occproof.model.spaces import Walk
from occproof.render.terminal import pretty
from occproof.render.tex_notation import tex
from occproof.syntax.tree import Expr, Label, call

_POLICY = Label("pi")
_MOST_SHOWN = 40


class Table(Mapping[Any, Any]):
    """sympy expressions by `[state, action]`; for an occupancy, also by `[state]`."""

    def __init__(self, mdp: MDP, policy: object, assume: Sequence[object], head: str) -> None:
        self._given, self._head = (mdp, policy, assume), head
        self._case = Case(mdp, {"pi": policy}, assume=assume)
        self._policy = _POLICY if head == "mu" else call("markov", _POLICY)

    def _form(self, key: object) -> ClosedForm:
        case, model = self._case, self._case._problem.mdp
        whole = not isinstance(key, tuple) or (
            isinstance(model, FiniteMDP) and str(key) in model.effects
        )
        keys = list(key) if isinstance(key, tuple) and not whole else [key]
        place: list[Expr] = [Label(str(x)) for x in keys]
        try:
            if not isinstance(model, FiniteMDP):
                count = 1 if isinstance(model, Walk) else len(keys)
                symbols: dict[str, Any] = {}
                place[:count] = map(expression, plain(keys[:count], symbols))
                mdp, policy, assume = self._given
                new = {
                    n: x.declaration
                    for n, x in symbols.items()
                    if n not in case.parameters and hasattr(x, "declaration")
                }
                case = Case(mdp, {"pi": policy}, parameters=new, assume=assume)
                case._symbols = {**case._symbols, **symbols}
            tree = ClaimChecker(case._problem).number(call(self._head, self._policy, *place))
        except InputError as error:
            raise KeyError(str(error)) from None
        return case._evaluated(tree)

    def _pairs(self) -> list[tuple[str, str]]:
        model = self._case._problem.mdp
        if not isinstance(model, FiniteMDP):
            raise TypeError("there are infinitely many pairs; ask for one, or for a symbolic one")
        return model.pairs()

    def __getitem__(self, key: object) -> Any:
        return self._form(key).sympy()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._pairs())

    def __len__(self) -> int:
        return len(self._pairs())

    def _rows(self) -> list[tuple[Expr, Any]]:
        name = mu if self._head == "mu" else tilde
        pairs = list(self)[:_MOST_SHOWN]
        headings = named(self._case._problem, [Equation(tuple(name(*x) for x in pairs))])[-1]
        return list(zip(formulas_in(headings), map(self._form, pairs), strict=True))

    def __repr__(self) -> str:
        if not isinstance(self._case._problem.mdp, FiniteMDP):
            return f"<{self._head} on infinitely many states>"
        rows = [
            f"{pretty(name)} = " + str(form).replace("\n", "\n    ") for name, form in self._rows()
        ]
        return "\n".join(rows + ["…"] * (len(self) > _MOST_SHOWN))

    def _repr_latex_(self) -> str | None:
        if not isinstance(self._case._problem.mdp, FiniteMDP):
            return None
        rows = [f"{tex(name)} &= {form._mathjax()}" for name, form in self._rows()]
        rows += [r"&\vdots"] * (len(self) > _MOST_SHOWN)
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
