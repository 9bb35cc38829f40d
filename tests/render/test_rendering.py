import pytest
from helpers import compiled, needs_tex

import occproof as op

AWKWARD = ["win_50%", "R&D", "\\input{x}", "<b>", "cell#3", "$x^2$", "~é", "日本", "a_b_c"]


def awkward():
    table = {name: {"go left": {name: "γ", op.END: "1 - γ"}, name: op.END} for name in AWKWARD}
    start = dict.fromkeys(AWKWARD, f"1/{len(AWKWARD)}")
    mdp = op.MDP(
        table, start=start, discount="p_go_left", parameters={"γ": "(0, 1)", "p_go_left": "(0, 1)"}
    )
    return op.Case(mdp, {"50% \\bad": "uniform"}, title=" ".join(AWKWARD)).derive()


def long_formulas():
    rates = [op.real(f"rate{i}", "(0, 1)") for i in range(4)]
    table = {
        i: {"go": {(i + 1) % 4: p / 7**20, (i + 2) % 4: 1 - p / 7**20}} for i, p in enumerate(rates)
    }
    return op.prove_equivalence(op.MDP(table, start=0, discount=op.real("gamma", "(0, 1)")), "go")


@needs_tex
@pytest.mark.parametrize("make", [awkward, long_formulas])
def test_awkward_derivations_compile_and_stay_on_the_page(make, tmp_path):
    assert "Overfull \\hbox" not in compiled(make().latex(document=True), tmp_path)


def test_users_text_stays_text():
    derivation = awkward()
    assert "\\input" not in derivation.latex()
    assert "\\bad" not in derivation.latex()
    assert "\\input" not in derivation._repr_markdown_()
    assert "<b>" not in derivation._repr_markdown_()
    assert "\\input{x}" in derivation.text()


def test_formulas_are_written_as_people_write_them():
    case = op.Case(op.MDP({"s": {"a": "s"}}, start="s", discount="g", parameters={"g": "[0, 1)"}))
    assert str(case.eval("-1/(g - 1)")) == "1/(1 - g)"
    assert str(case.eval("1 - 2*g + g^2")) == "(1 - g)^2"
    assert case.eval("mu(uniform)").latex() == "\\frac{1}{1 - g}"
