"""The search finds textbook lemmas, each on the whole region at once, and no false variant."""

import pytest

from occproof import limits
from occproof.algebra.scalar import variable
from occproof.claims.theorems import Reading, theorems
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.general import search
from occproof.general.proofs import combinations_in

DEFINED = {
    "A(s, a)": "Q(old, s, a) - V(old, s)",
    "lead(s)": "sum(prob(new, s, a)*A(s, a) for a in actions(s))",
    "apart(s)": "sum(abs(prob(old, s, a) - prob(new, s, a)) for a in actions(s))",
    "alpha": "max(apart(s) for s in states)/2",
    "eps": "max(abs(A(s, a)) for s, a in pairs)",
    "big": "max(abs(lead(s)) for s in states)",
    "best(s, a)": "reward(s, a) + g*sum(trans(s, a, t)*best_value(t) for t in states)",
    "moved(s, a)": "sum(abs(trans(s, a, t) - trans(s, a, t) @ hat) for t in states)",
    "miss": "max(moved(s, a) for s, a in pairs)",
    "err": "max(abs(reward(s, a) - reward(s, a) @ hat) for s, a in pairs)",
}
POLICIES = {
    "old": {"any": "stationary"},
    "new": {"any": "stationary"},
    "pi": {"any": "history"},
    "det": {"any": "deterministic"},
    "soft": {"any": "stationary", "smooth_in": "theta"},
}
UNIT = "all(0 <= reward(s, a) <= 1 for s, a in pairs)"
WITHIN_R = "all(-R <= reward(s, a) <= R for s, a in pairs)"
SMALL_LEAD = "all(abs(lead(s)) <= 2*alpha*eps for s in states)"
GAIN = "value(new) - value(old) - surrogate(new, old)"


def proofs(data, claim, assumed, effort):
    problem = build({**data, "claims": [{"that": claim, "assume": list(assumed)}]})
    return theorems([Reading(problem, problem.claims[0])], effort)


def general(*, ending=False, discounts="[0, 1)"):
    return {
        "parameters": {"g": discounts, "h": "[0, g]", "R": "[0, oo)", "theta": "real"},
        "mdp": {"kind": "any", "discount": "g", "ending": ending},
        "policies": POLICIES,
        "variants": {
            "hat": {"transitions": "any", "rewards": "any"},
            "paid": {"rewards": "any"},
            "short": {"discount": "h"},
        },
        "define": DEFINED,
    }


def corridor(n):
    moves = {
        f"s{i}": {
            "right": f"s{min(i + 1, n - 1)}",
            "left": {f"s{max(i - 1, 0)}": "1/2", "end": "1/2"},
        }
        for i in range(n)
    }
    rewards = {f"s{n - 1}": {"right": 1}}
    return {
        "parameters": {"g": "(0, 1)"},
        "mdp": {"discount": "g", "start": "s0", "transitions": moves, "rewards": rewards},
        "policies": {name: POLICIES[name] for name in ("old", "pi", "det")},
    }


LEMMAS = {
    "trust region": (2, f"{GAIN} >= -4*g*eps*alpha^2/(1 - g)^2", SMALL_LEAD),
    "constrained policy optimisation": (
        1,
        f"{GAIN} >= -g*big*sum(mu(old, s)*apart(s) for s in states)/(1 - g)",
    ),
    "distance of occupancies": (
        0,
        "sum(abs(mu(new, s) - mu(old, s)) for s in states) <= 2*g*alpha/(1 - g)^2",
    ),
    "simulation with errors in rewards": (
        1,
        "value(old) - value(old @ hat) <= err/(1 - g) + g*miss*R/(1 - g)^2",
        WITHIN_R,
    ),
    "optimal values of two MDPs": (
        1,
        "all(best_value(s) - best_value(s) @ hat <= (err + g*miss/(1 - g))/(1 - g)"
        " for s in states)",
        UNIT,
    ),
    "the same from the start": (
        1,
        "best_value() - best_value() @ hat <= err/(1 - g) + g*miss/(1 - g)^2",
        UNIT,
    ),
    "occupancy is monotone in the discount": (
        0,
        "all(mu(old @ short, s) <= mu(old, s) for s in states)",
    ),
    "the optimum is monotone in rewards": (
        0,
        "all(best_value(s) <= best_value(s) @ paid for s in states)",
        "all(reward(s, a) <= reward(s, a) @ paid for s, a in pairs)",
    ),
    "two discounts": (
        0,
        "abs(value(old) - value(old @ short)) <= R*(g - h)/((1 - g)*(1 - h))",
        WITHIN_R,
    ),
    "complementary slackness": (
        0,
        "all(mu(pi, s, a)*(best_value(s) - best(s, a)) == 0 for s, a in pairs)",
        "optimal(pi)",
    ),
    "a greedy deterministic policy is optimal": (
        0,
        "all(V(det, s) == best_value(s) for s in states)",
        "all(prob(det, s, a) == 0 or best(s, a) == best_value(s) for s, a in pairs)",
    ),
    "the gradient by scores": (
        0,
        "diff(value(soft), theta) == sum(mu(soft, s, a)*diff(log(prob(soft, s, a)), theta)"
        "*Q(soft, s, a) for s, a in pairs)",
        "all(prob(soft, s, a) > 0 for s, a in pairs)",
    ),
}


@pytest.mark.parametrize("name", LEMMAS)
def test_a_lemma_is_proved_with_no_split(name):
    effort, claim, *assumed = LEMMAS[name]
    data = general()
    assert len(proofs(data, claim, assumed, effort)) == len(build(data).region.pieces)


@pytest.mark.parametrize(
    "claim",
    [
        SMALL_LEAD,
        "best_value() - value(old) <= max(A(s, a) for s, a in pairs)/(1 - g)",
        "value(pi) - value(old) == sum(mu(pi, s, a)*A(s, a) for s, a in pairs)",
    ],
)
def test_episodes_may_end(claim):
    assert proofs(general(ending=True), claim, [], 0)


@pytest.mark.parametrize(
    "claim",
    [
        "value(pi) <= g^7/(1 - g)",
        "value(old) <= g^7/(1 - g)",
        "value(det) <= best_value()",
        "equivalent(pi, markov(pi))",
    ],
)
def test_every_policy_on_a_written_mdp(claim):
    assert len(proofs(corridor(8), claim, [], 1)) == 1


def test_the_performance_difference_takes_a_few_lines():
    claim = "value(new) - value(old) == sum(mu(new, s)*lead(s) for s in states)"
    [(_, theorem), *_] = proofs(general(), claim, [], 0)
    assert sum(len(step.lines) for step in combinations_in(theorem.proof)) <= 5


@pytest.mark.parametrize(
    ("data", "claim", "assumed"),
    [
        (general(), "value(pi) < 1/(1 - g)", [UNIT]),  # All rewards may be 1.
        (general(), "max(reward(s, a) for s, a in pairs) >= 0", []),
        (general(ending=True), "mu(pi) == 1/(1 - g)", []),
        (
            general(),
            "value(pi @ paid) == sum(mu(pi, s, a)*(reward(s, a) @ paid) for s, a in pairs)",
            [],
        ),
        (
            general(discounts="[0, 1]"),
            "value(pi) <= 0",
            ["all(reward(s, a) <= 0 for s, a in pairs)"],
        ),
    ],
)
def test_what_is_false_or_undiscounted_is_not_proved(data, claim, assumed):
    with pytest.raises(Undecided):
        proofs(data, claim, assumed, 0)


def test_a_guess_with_a_pole_teaches_later_claims_nothing(monkeypatch):
    data = {
        "parameters": {"gamma": "[0, 1)", "top": "[0, 1]"},
        "mdp": {"kind": "any", "discount": "gamma"},
        "policies": {"pi": {"any": "history"}},
        "claims": [{"that": "mu(pi) <= 2/(1 - gamma)"}, {"that": "top > 0"}],
    }
    problem, solved = build(data), search._solved
    top = variable(problem.region.names["top"])
    monkeypatch.setattr(
        search, "_solved", lambda rows: {key: x / top for key, x in solved(rows).items()}
    )
    for claim in problem.claims:
        with pytest.raises(Undecided):
            theorems([Reading(problem, claim)], 0)


@pytest.mark.parametrize(
    "subject",
    [
        "0*sqrt(value(soft))",
        "1 if defined(sqrt(value(soft))) else 0",
        "value(old)*sqrt(theta)^0 - value(old)",
        "0*value(old)/floor(theta + 1)",
        "mu(old @ root)",
    ],
)
def test_a_part_that_cancels_must_still_be_defined_nearby(subject):
    # Each is undefined just below theta = 0, if value(soft) grows through 0 there.
    data = general() | {"variants": {"root": {"rewards": "sqrt(theta)"}}}
    with pytest.raises(Undecided):
        proofs(data, f"diff({subject}, theta) == 0", ["theta >= 0", "value(soft) >= 0"], 0)


@pytest.mark.parametrize(
    ("factor", "bound"), [("g", "0"), ("(g - h)", "0"), ("R", "g*mu(pi)"), ("theta^2", "0")]
)
def test_a_hypothesis_is_not_divided_by_what_may_be_0(factor, bound, monkeypatch):
    # Where the factor and the bound are 0, the hypothesis says nothing.
    monkeypatch.setattr(limits, "PROOF_LINES", 30)
    with pytest.raises(Undecided):
        proofs(general(), "value(pi) >= 0", [f"{factor}*value(pi) >= {bound}"], 0)
