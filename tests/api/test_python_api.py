from fractions import Fraction

import pytest
import sympy

import occproof as op

gamma, n = op.real("gamma", "(0, 1]"), op.integer("n", at_least=1)
LOOP = {"s": {"a1": "s", "a2": op.END}}


def test_an_occupancy_is_piecewise_where_it_must_be():
    mu = op.occupancy(op.MDP(LOOP, start="s", discount=gamma), op.phases((n, "a1"), then="a2"))
    assert mu["s", "a2"] == gamma**n
    assert mu["s", "a1"].subs(gamma, 1) == n
    assert mu["s"].subs({gamma: sympy.Rational(1, 2), n: 2}) == sympy.Rational(7, 4)
    with pytest.raises(KeyError, match="a3"):
        mu["s", "a3"]


def test_numbers_of_every_kind_are_read_exactly():
    law = {0: 0.1, 1: Fraction(1, 5), 2: sympy.Rational(3, 10), op.END: "0.4"}
    mdp = op.MDP({state: {0: law} for state in range(3)}, start=0, discount=1)
    assert op.occupancy(mdp, "uniform")[2] == sympy.Rational(3, 4)


def test_policies_compose():
    mdp = op.MDP(LOOP, start="s", discount=Fraction(1, 2))
    once = op.memory({"go": "a1", "halt": "a2"}, start="go", switch=[{"to": "halt"}])
    both = op.mix((Fraction(1, 4), once), (Fraction(1, 4), once), (Fraction(1, 2), "a2"))
    assert op.markov_policy(mdp, both)["s", "a1"] == sympy.Rational(2, 5)
    assert op.occupancy(mdp, op.markov(both))["s"] == sympy.Rational(5, 4)


def test_an_infinite_occupancy_has_no_markov_policy():
    mdp = op.MDP(LOOP, start="s", discount=gamma)
    proof = op.prove_equivalence(mdp, "a1")
    assert (proof.verdict, proof.result.cause) == (op.Verdict.REFUTED, "undefined")
    assert proof.result.witness == {"gamma": 1}
    assert op.prove_equivalence(mdp, "a1", assume=[gamma < 1]).verdict is op.Verdict.PROVED
    assert op.markov_policy(mdp, "a1")["s", "a1"].subs(gamma, 1) is sympy.nan


def test_roots_without_radicals_come_out_as_a_root_sum():
    table = {i: {"go": i + 1, "stop": op.END} for i in range(3)}
    table[2]["go"] = {0: "1/3", 1: "1/2", op.END: "1/6"}
    mu = op.occupancy(op.MDP(table, start=0, discount="1/2"), op.phases((n, "go"), then="stop"))
    # The only way back to state 0 in five steps is 0, 1, 2, 1, 2, 0.
    assert mu[0, "stop"].has(sympy.RootSum)
    assert mu[0, "stop"].subs(n, 5).doit() == sympy.Rational(1, 2 * 3 * 2**5)


@pytest.mark.parametrize(
    ("discount", "message"),
    [
        (sympy.Symbol("g"), "unknown parameter 'g'"),
        (gamma * op.real("gamma", "[0, 1]"), "two different symbols"),
        (sympy.sin(gamma), "sin is not supported"),
        (gamma * 0.5, "float"),
        (object(), "not a number"),
    ],
)
def test_bad_values_name_their_place(discount, message):
    with pytest.raises(op.InputError, match=f"mdp.discount: .*{message}"):
        op.MDP(LOOP, start="s", discount=discount)


@pytest.mark.parametrize("own", [{"equivalent(P, Q)": "1 == 1"}, {"markov(P)": "P"}])
def test_an_abbreviation_is_not_derived_in_place_of_the_equivalence(own):
    mdp = op.MDP({"s": {"stay": "s", "go": op.END}}, start="s", discount=1)
    derivation = op.Case(mdp, {"pi": op.any_policy("history")}, define=own).derive("pi")
    assert not derivation.complete
    assert "defines its own" in " ".join(derivation.text().split())
