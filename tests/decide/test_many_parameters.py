"""Among many parameters, a question is put to those that bear on it, and loses nothing by that."""

import pytest

import occproof as op
from occproof.decide.smt import Encoding

PARAMETERS = {f"p{i}": "[0, 1]" for i in range(20)}
CHAIN = [f"p{i} <= p{i + 1}" for i in range(9)]


def checked(claim, assume):
    return op.Case(parameters=PARAMETERS, assume=assume).check(claim)


@pytest.mark.parametrize(
    ("claim", "assume", "verdict"),
    [
        ("p0 <= p2", CHAIN, "proved"),
        ("p0 <= p9", CHAIN, "proved"),
        ("p0 <= p10", CHAIN, "refuted"),
        ("p9 <= p0", CHAIN, "refuted"),
        ("p0 <= 1/2", [*CHAIN, "p9 <= 1/2"], "proved"),
        ("p0 < 1/2", [*CHAIN, "p9 <= 1/2"], "refuted"),
        ("p0 <= 1/2", ["p0 <= p1", "exp(p1) + p2 <= 3/2"], "proved"),
        ("p0*p1 <= 1/4", ["p0 + p1 == 1"], "proved"),
        ("p0*p1 < 1/4", ["p0 + p1 == 1"], "refuted"),
        ("p0 > p1", ["1/(p0 - p1) > 0"], "proved"),
        ("p0 < p2", ["p0 < p1 < p2 or p2 > p0 + 1/2"], "proved"),
        ("p0 < p2", ["p0 < p1 < p2 or p2 > p3"], "refuted"),
    ],
)
def test_verdicts(claim, assume, verdict):
    assert checked(claim, assume).verdict.value == verdict


@pytest.mark.parametrize(
    "assume", [[*CHAIN, "p9 < p0"], ["p10^2 + p11^2 < p10*p11", *CHAIN], ["p3 > 1"]]
)
def test_an_empty_region_is_refused(assume):
    with pytest.raises(op.InputError, match="assume: no values of the parameters are left"):
        checked("p0 == 2", assume)


def test_the_range_that_empties_it_is_named():
    with pytest.raises(op.InputError, match="p7: no values"):
        op.Case(parameters={**PARAMETERS, "p6": "[0, p5)", "p7": "(p5, p6)"})


def test_loading_puts_no_question_to_all_the_parameters(monkeypatch):
    sizes, ask = [], Encoding._asked

    def noted(encoding, *arguments):
        sizes.append(len(encoding._piece.box))
        return ask(encoding, *arguments)

    monkeypatch.setattr(Encoding, "_asked", noted)
    moves = {"s": {"a": {"s": "p5 - p3", op.END: "1 - p5 + p3"}}}
    op.MDP(moves, start="s", discount=1, parameters=PARAMETERS, assume=CHAIN)
    assert set(sizes) == {len(["p2", "p3", "p4", "p5", "p6"])}
