"""The main job in one call each, for an MDP and one policy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from occproof.algebra.syntax import Expr, Label, call
from occproof.api.building import MDP
from occproof.api.case import Case
from occproof.api.results import Proof
from occproof.claims.checker import ClaimChecker
from occproof.errors import InputError
from occproof.explain.setting import setting
from occproof.explain.vocabulary import mu, tilde
from occproof.render.terminal import pretty
from occproof.render.tex_notation import tex

_POLICY = Label("pi")
_MOST_SHOWN = 40


class Table(Mapping[Any, Any]):
    """sympy expressions by `[state, action]`; for an occupancy, also by `[state]`."""

    def __init__(self, case: Case, head: str, policy: Expr) -> None:
        self._case, self._head, self._policy = case, head, policy

    def _form(self, key: object) -> Any:
        whole = not isinstance(key, tuple) or str(key) in self._case._problem.mdp.effects
        place = [Label(str(x)) for x in (key if isinstance(key, tuple) and not whole else [key])]
        try:
            tree = ClaimChecker(self._case._problem).number(call(self._head, self._policy, *place))
        except InputError as error:
            raise KeyError(str(error)) from None
        return self._case._evaluated(tree)

    def __getitem__(self, key: object) -> Any:
        return self._form(key).sympy()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._case._problem.mdp.pairs())

    def __len__(self) -> int:
        return len(self._case._problem.mdp.pairs())

    def _rows(self) -> list[tuple[Expr, Any]]:
        name = mu if self._head == "mu" else tilde
        return [(name(*pair), self._form(pair)) for pair in list(self)[:_MOST_SHOWN]]

    def __repr__(self) -> str:
        rows = [
            f"{pretty(name)} = " + str(form).replace("\n", "\n    ") for name, form in self._rows()
        ]
        return "\n".join(rows + ["…"] * (len(self) > _MOST_SHOWN))

    def _repr_latex_(self) -> str:
        rows = [f"{tex(name)} &= {form.latex()}" for name, form in self._rows()]
        rows += [r"&\vdots"] * (len(self) > _MOST_SHOWN)
        return "$$\\begin{aligned}" + r" \\ ".join(rows) + "\\end{aligned}$$"


def occupancy(mdp: MDP, policy: object, *, assume: Sequence[object] = ()) -> Table:
    """Return μ^π: expected discounted visits, t = 0 included, not normalised."""
    return Table(Case(mdp, {"pi": policy}, assume=assume), "mu", _POLICY)


def markov_policy(mdp: MDP, policy: object, *, assume: Sequence[object] = ()) -> Table:
    """Return the probabilities of π̃, with `nan` where it has no row."""
    return Table(Case(mdp, {"pi": policy}, assume=assume), "prob", call("markov", _POLICY))


def prove_equivalence(mdp: MDP, policy: object, *, assume: Sequence[object] = ()) -> Proof:
    """Decide μ^π̃ = μ^π, and derive it."""
    case = Case(mdp, {"pi": policy}, ["equivalent('pi', markov('pi'))"], assume=assume)
    [result] = case.check()
    return Proof(setting(case._problem), [*case._accounts(["pi"], False, None, 1)], result)
