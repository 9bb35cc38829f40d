"""A derivation announces only what follows, and says what it leaves out."""

import occproof as op
from occproof.model.derivation import equal
from occproof.render.terminal import derivation_text
from occproof.syntax.parser import parse


def test_counts_with_no_closed_form_are_not_announced(saved):
    case = """
    mdp = { discount = "1/2", start = "s", transitions.s = { a = "s", b = "end" } }
    [policies.pi]
    repeat = "k"
    phases = [{ steps = "k + 1", play = "a" }, { steps = 1, play = "uniform" }]
    """
    words = op.load(saved(case)).derive("pi").text()
    assert "As it begins" in words
    assert "are exactly" not in words


def test_a_list_of_closed_classes_says_that_it_is_cut(saved):
    states = [f"s{i}" for i in range(9)]
    lines = [f'mdp.start.{s} = "1/9"\nmdp.transitions.{s}.stay = "{s}"' for s in states]
    case = "\n".join(["mdp.discount = 1", 'utilities.f = "d[s0]"', *lines])
    assert "Only 8 of the 9 classes are shown." in op.load(saved(case)).derive().text()


def test_a_line_never_breaks_inside_the_range_of_a_sum():
    step = equal(parse("x"), parse("sum(p^t, t, 0, n - 1) + sum(q^t, t, 0, m - 1)"))
    for width in range(20, 60):
        for line in derivation_text([step], width).splitlines():
            assert line.count("[") == line.count("]")
