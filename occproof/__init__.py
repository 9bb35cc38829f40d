"""A symbolic and exact-arithmetic verifier for occupancy measures in Markov decision processes.

>>> import occproof as op
>>> gamma, n = op.real("gamma", "(0, 1)"), op.integer("n", at_least=1)
>>> mdp = op.MDP({"s": {"a1": "s", "a2": op.END}}, start="s", discount=gamma)
>>> pi = op.phases((n, "a1"), then="a2")
>>> op.occupancy(mdp, pi)["s", "a2"]
gamma**n
>>> op.prove_equivalence(mdp, pi).verdict.value
'proved'
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from occproof.api.building import (
        MDP,
        Policy,
        any_policy,
        from_history,
        greedy,
        integer,
        markov,
        memory,
        mix,
        options,
        phases,
        real,
        stationary,
        weights,
    )
    from occproof.api.case import Case, load
    from occproof.api.forms import ClosedForm
    from occproof.api.logs import Log
    from occproof.api.results import Derivation, Proof, Report, Result
    from occproof.api.shortcuts import markov_policy, occupancy, prove_equivalence
    from occproof.claims.verdict import Verdict
    from occproof.errors import InputError, Undecided
    from occproof.model.mdp import END
    from occproof.trials.sampling import Estimate

__all__ = [
    "END",
    "MDP",
    "Case",
    "ClosedForm",
    "Derivation",
    "Estimate",
    "InputError",
    "Log",
    "Policy",
    "Proof",
    "Report",
    "Result",
    "Undecided",
    "Verdict",
    "any_policy",
    "from_history",
    "greedy",
    "integer",
    "load",
    "markov",
    "markov_policy",
    "memory",
    "mix",
    "occupancy",
    "options",
    "phases",
    "prove_equivalence",
    "real",
    "stationary",
    "weights",
]

_NAMES = {
    "api.building": "MDP Policy any_policy from_history greedy integer markov memory mix options "
    "phases real stationary weights",
    "api.case": "Case load",
    "api.forms": "ClosedForm",
    "api.logs": "Log",
    "api.results": "Derivation Proof Report Result",
    "api.shortcuts": "markov_policy occupancy prove_equivalence",
    "claims.verdict": "Verdict",
    "errors": "InputError Undecided",
    "model.mdp": "END",
    "trials.sampling": "Estimate",
}
"""Each module is imported when one of its names is first used, so that commands start quickly."""

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__} - {"TYPE_CHECKING", "import_module"})
