"""Controllers against hand derivations, and the refusal of a policy that has none."""

from dataclasses import replace

import pytest
from flint import fmpq
from helpers import LOOP, ROOT, as_data

from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.controller import compiled
from occproof.formats.case import build
from occproof.model.policy import Mix, Phase, Schedule, Unsupported
from occproof.search.deciding import decide

STAY, LEAVE = {"play": "a1"}, {"play": "a2"}
HALVES = {"play": {"s": {"a1": "1/2", "a2": "1/2"}}}
SLOWING = {"play": {"s": {"a1": "1/(t + 1)", "a2": "t/(t + 1)"}}}


@pytest.mark.parametrize("longest_counted", [0, 16])
@pytest.mark.parametrize(
    ("policy", "chances"),
    [
        (HALVES, ["1/2", "1/4", "1/8", "1/16"]),
        ({"phases": [{"steps": 2, **STAY}, HALVES]}, ["1", "1", "1/2", "1/4"]),
        ({"phases": [{"steps": 0, **LEAVE}, {"steps": 1, **STAY}, LEAVE]}, ["1", "0", "0", "0"]),
        ({"clock": "t", **SLOWING}, ["1", "1/2", "1/6", "1/24"]),
        (
            {
                "phases": [{"steps": 1, **STAY}, {"steps": 1, **SLOWING}],
                "repeat": True,
                "clock": "t",
            },
            ["1", "1/2", "1/2", "1/8"],
        ),
    ],
)
def test_the_chance_of_staying_for_one_to_four_steps(policy, chances, longest_counted):
    problem = build({**as_data(LOOP), "policies": {"pi": policy}})
    [piece] = problem.region.pieces
    tables = Analysis(problem.region.evaluator(piece), problem.mdp).tables()
    controller = compiled(tables, problem.policies["pi"], longest_counted)
    [(mode, staying)] = controller.enter("s").items()
    for time, expected in enumerate(chances):
        staying *= controller.row(mode, "s").get("a1", 0)
        assert staying == fmpq(expected)
        [(mode, _)] = controller.after(mode, "s", "a1", fmpq(time))


UNKNOWN = Unsupported("its rows are not known", name="pi")
HOLDERS = {
    "itself": UNKNOWN,
    "mixture": Mix(((fmpq(1), UNKNOWN),)),
    "last phase": Schedule((Phase(None, UNKNOWN),)),
    "round": Schedule((Phase(fmpq(2), UNKNOWN),), repeats=True),
}
FINITE_CLAIMS = [
    "mu(pi, s) == 1",
    "V(pi, s) == 0",
    "ends(pi) == 1",
    "path(pi, s, a1) == 1",
    "covers(pi, uniform)",
    "d_var(pi) == 0",
    "avg(pi, s) == 0",
    "equivalent(pi, markov(pi))",
]


def assert_refused(case, policy, that):
    problem = build({**case, "claims": [{"that": that}]})
    problem = replace(problem, policies={**problem.policies, "pi": policy})
    found = decide(problem, problem.claims[0])
    assert found.verdict.value == "undecided"
    assert UNKNOWN.reason in found.reason


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("that", FINITE_CLAIMS)
def test_unknown_rows_are_undecided_on_a_finite_mdp(holder, that):
    assert_refused({**as_data(LOOP), "policies": {"pi": STAY}}, HOLDERS[holder], that)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    ("name", "that"), [("leaky-walk", "mu(pi, 0) == 1"), ("densities", "mass(pi, 0, 1) == 1")]
)
def test_unknown_rows_are_undecided_on_a_walk_and_an_interval(holder, name, that):
    case = as_data((ROOT / "cases" / "occupancy-measures" / f"{name}.toml").read_text("utf-8"))
    assert_refused(case, HOLDERS[holder], that)
