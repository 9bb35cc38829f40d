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
