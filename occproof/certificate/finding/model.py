"""The model, as a certificate states it: every constant put in, and every rule written out."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, assert_never

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import ONE, ZERO
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.policy_iteration import best_among
from occproof.certificate.cases import is_name
from occproof.claims.theorems import in_range
from occproof.decide.piece import Piece, explore
from occproof.errors import Undecided
from occproof.formulas.evaluate import Evaluator
from occproof.formulas.region import Region
from occproof.model.mdp import FiniteMDP, GeneralMDP, Reward, Transition
from occproof.model.policy import (
    Clocked,
    DecisionRule,
    FiniteStateController,
    Free,
    FromFormula,
    Function,
    Improved,
    Markovianized,
    Mix,
    Options,
    Policy,
    Schedule,
    Stationary,
    Switch,
    Unspecified,
)
from occproof.model.problem import Problem
from occproof.syntax.binders import substituted
from occproof.syntax.notation import Notation, text
from occproof.syntax.parser import NAME, parse
from occproof.syntax.tree import Call, Expr, Label, Name, call, multiplied, names_in


class _Quoting(Notation):
    def label(self, label: str) -> str:
        return "'" + label.replace("'", "''") + "'"


quoted = _Quoting()
"""Write a formula with each label in quotes: bare, it might be read as a name or a number."""


class ModelWriter:
    def __init__(self, region: Region) -> None:
        self.parameters: dict[str, Parameter] = {}
        """By their names in a certificate. There each is one word, so phi(s) becomes phi_s."""
        self._region = region
        self._constants = dict(region.constants)
        for parameter in region.parameters:
            word = parameter.name
            if not is_name(word):
                word = re.sub(r"\W+", "_", word).rstrip("_")
                while not is_name(word) or word in region.names or word in self.parameters:
                    word += "_"
                self._constants[parameter.name] = Name(word)
            self.parameters[word] = parameter

    def definitions(self, problem: Problem) -> dict[str, list[dict[str, Any]]]:
        """Write the constants and the abbreviations, each name with its forms."""
        found = {
            name: [{"arguments": [], "body": self.formula(x)}]
            for name, x in problem.region.constants
        }
        found |= {
            name: [{"arguments": [], "body": text(x)}]
            for name, x in self._constants.items()
            if NAME.fullmatch(name) and name not in found
        }
        for own in problem.definitions.values():
            found.setdefault(own.name, []).append(
                {"arguments": [*own.arguments], "body": quoted(own.body)}
            )
        return found

    def entries(self) -> dict[str, list[Any]]:
        """Write, for each function, the labels and the parameter of each of its entries."""
        found: dict[str, list[Any]] = {}
        for word, parameter in self.parameters.items():
            if isinstance(entry := parse(parameter.name), Call):
                labels = [x.text if isinstance(x, Name | Label) else text(x) for x in entry.args]
                found.setdefault(entry.head, []).append([labels, word])
        return found

    def variant(self, mdp: FiniteMDP, formula: Expr | None) -> dict[str, Any]:
        """A formula for the rewards is written once, as it was typed."""
        if formula is None:
            return self.mdp(mdp)
        effects = {
            s: {a: Transition(x.moves) for a, x in row.items()} for s, row in mdp.effects.items()
        }
        return {**self.mdp(replace(mdp, effects=effects)), "rewards": quoted(formula)}

    def general(self, problem: Problem, mdp: GeneralMDP) -> dict[str, Any]:
        """Write an MDP that has free parts. The first one has the free functions too."""
        formula = problem.reward_formulas.get(mdp.variant)
        found: dict[str, Any] = {
            "any": sorted(part.value for part in mdp.free),
            "ending": mdp.ending,
            "discount": self.formula(mdp.discount),
            **({} if mdp.horizon is None else {"horizon": self.formula(mdp.horizon)}),
            **({} if formula is None else {"rewards": quoted(formula)}),
        }
        if mdp.written:
            found["written"] = self.variant(mdp.written, formula)
        elif not mdp.variant:
            found["functions"] = [
                {
                    "name": f.name,
                    "of": "".join(f.arguments),
                    "range": [*map(text, in_range(f, partial(call, f.name)))],
                    "integer": f.integer,
                }
                for f in problem.functions.values()
            ]
        return found

    def resolved(self, expr: Expr) -> Expr:
        """Put the constants in."""
        while names_in(expr) & self._constants.keys():
            expr = substituted(expr, self._constants)
        return expr

    def formula(self, expr: Expr) -> str:
        return quoted(self.resolved(expr))

    def law(self, law: Mapping[str, Expr]) -> dict[str, str]:
        return {key: self.formula(x) for key, x in law.items()}

    def _rule(self, rule: DecisionRule) -> dict[str, dict[str, str]]:
        return {state: self.law(law) for state, law in rule.items()}

    def _outcomes(self, effect: Transition) -> list[dict[str, str]]:
        """Write the joint law of the next state and the reward."""
        return [
            {
                "next": target,
                "reward": self.formula(value),
                "prob": self.formula(multiplied([prob, x])),
            }
            for value, prob, tied in effect.rewards or [Reward(ZERO, ONE)]
            for target, x in (effect.moves if tied is None else {tied: ONE}).items()
        ]

    def mdp(self, mdp: FiniteMDP) -> dict[str, Any]:
        outcomes = {
            s: {a: self._outcomes(e) for a, e in row.items()} for s, row in mdp.effects.items()
        }
        return {
            "discount": self.formula(mdp.discount),
            **({} if mdp.horizon is None else {"horizon": self.formula(mdp.horizon)}),
            "start": self.law(mdp.start),
            "outcomes": outcomes,
        }

    def _switch(self, switch: Switch) -> dict[str, Any]:
        keys = {
            "from": switch.mode,
            "state": switch.state,
            "action": switch.action,
            "reward": None if switch.reward is None else self.formula(switch.reward),
            "next": switch.next,
        }
        return {**{key: x for key, x in keys.items() if x is not None}, "to": self.law(switch.to)}

    def _table(self, policy: Improved) -> DecisionRule:
        """Return the rows that SPIBB picks, if they are the same all over the region."""

        def best(piece: Piece) -> Any:
            learnt = Analysis(Evaluator(piece, self._region.names), policy.model)
            return best_among(learnt.tables(), policy.choices)

        first, *others = (x for piece in self._region.pieces for _, x in explore(piece, best))
        if isinstance(first, Exception) or any(x != first for x in others):
            raise Undecided("its table is not the same all over the region")
        return {state: rows[first[state]] for state, rows in policy.choices.items()}

    def policy(self, policy: Policy) -> dict[str, Any]:
        """Write a policy, or be undecided if the checker has none of its kind."""
        match policy:
            case Stationary(rule):
                return {"play": self._rule(rule)}
            case Markovianized(of):
                return {"markov": self.policy(of)}
            case Mix(parts):
                return {
                    "mix": [[self.formula(weight), self.policy(part)] for weight, part in parts]
                }
            case Schedule(phases, grows=False):
                return {
                    "phases": [
                        [None if p.steps is None else self.formula(p.steps), self.policy(p.policy)]
                        for p in phases
                    ]
                }
            case FiniteStateController(start, modes, switches):
                return {
                    "start": self.law(start),
                    "modes": {m: self._rule(r) for m, r in modes.items()},
                    "switch": [*map(self._switch, switches)],
                }
            case Free(kind="uniform"):
                return {"any": "uniform"}
            case Free(kind=kind, smooth_in=moving):
                return {"any": kind, "name": policy.name} | (
                    {"smooth_in": moving} if moving else {}
                )
            case Options(choose, inner, stops):
                options = {x: [self.law(stops[x]), self.policy(own)] for x, own in inner.items()}
                return {"choose": self._rule(choose), "options": options}
            case FromFormula(kind, typed):
                return {kind: quoted(typed)}
            case Improved():
                return {"play": self._rule(self._table(policy))}
            case Schedule() | Clocked() | Function() | Unspecified():
                raise Undecided("certificates have no policy of its kind")
            case _:
                assert_never(policy)
