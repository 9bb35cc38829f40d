"""A short run of `soundness.py`, and a check that it sees each planted fault."""

from collections import Counter
from functools import cache

import pytest
import soundness
from helpers import outcome

from occproof.formats.claims import read_claim


@pytest.mark.parametrize(("written", "claims"), [(False, 24), (True, 8)])
def test_no_proved_claim_fails_on_an_instance(written, claims):
    tally, faults = soundness.batch("ci", claims, written=written, discounts="[0, 1)")
    assert not faults
    assert claims / 4 <= tally["proved"] < claims
    assert tally["instances that met the assumptions"] >= 5 * tally["proved"]


@cache
def setting(discounts):
    return soundness.Setting("b", discounts=discounts, ending=True)


FALSE = {
    "discount-of-1": "finite(pi)",
    "rewards-unread": "equivalent(pi @ paid, pi)",
    "start-ignored": "equivalent(new @ moved, new)",
    "no-endings": "mu(pi) == 1/(1 - gamma)",
    "always-defined": "value(pi)/value(pi) == value(pi)/value(pi)",
    "no-missing-rows": "all(V(markov(new), s) == V(markov(new), s) for s in states)",
    "kinks-ignored": "diff(abs(theta*mu(pi)), theta) == 0",
    "weak-is-strict": "all(start(s) > 0 for s in states)",
}


@pytest.mark.parametrize("plant", soundness.PLANTS)
def test_an_unsound_change_is_seen(plant):
    own, table = setting("[0, 1]" if plant == "discount-of-1" else "[0, 1)"), {"that": FALSE[plant]}
    claim = read_claim(table, own.problem)
    assert not soundness.is_proved(own, claim, lines=100)
    with soundness.planted(plant):
        assert soundness.is_proved(own, claim)
    assert soundness.failure(own, table, Counter())


def test_a_differentiable_policy_need_not_have_a_second_derivative():
    first = "diff(value(soft), theta)"
    that, curve = f"defined(diff({first}, theta))", soundness.CURVES[-1]
    instance = {
        "parameters": {"theta": "[0, 1]"},
        "mdp": {
            "discount": 0,
            "start": "x",
            "transitions": {"x": {"a": "x", "b": "x"}},
            "rewards": {"x": {"a": 1}},
        },
        "policies": {"soft": {"play": {"x": {"a": curve, "b": f"1 - {curve}"}}}},
    }
    assert outcome(instance, f"{first} == 2*abs(theta - 1/2)") == "proved"
    assert outcome(instance, that) == "false"
    own = setting("[0, 1)")
    assert not soundness.is_proved(own, read_claim({"that": that}, own.problem))
