"""Reports on a user's cases, and the companions to the papers."""

from html.parser import HTMLParser

import pytest
from helpers import LOOP, compiled, needs_tex

import occproof as op

AWKWARD = r"""
title = 'win_50% R&D γ \input{x} <b>'
parameters = { p = "(0, 1)" }
latex = { p = '\hat{p}_{\mathrm{win}}' }

[mdp]
discount = "1/2"
start = "win_50%"
transitions."win_50%"."R&D" = { '\input{x}' = "p", "win_50%" = "1 - p" }
transitions.'\input{x}'."<b>" = "end"

[[claims]]
name = "<script>100%</script>"
that = "mu(uniform, 'win_50%') == 2 / (1 + p)"

[[claims]]
that = "mu(uniform, 'win_50%') == 1"
expect = "refuted"
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.words = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.words += data


def test_a_page_keeps_names_as_text_and_needs_nothing_else(cli, saved, tmp_path):
    assert cli("report", saved(AWKWARD), "-o", tmp_path / "a.html").returncode == 0
    page = Page((tmp_path / "a.html").read_text("utf-8"))
    assert "svg" in page.tags
    assert not page.tags & {"script", "link"}
    assert all(link.startswith("data:") for link in page.links)
    for words in [r"win_50% R&D γ \input{x} <b>", "Proved. <script>100%</script>", "Refuted."]:
        assert words in page.words


@needs_tex
def test_a_latex_report_compiles_with_its_diagram(cli, saved, tmp_path):
    files = saved(AWKWARD), saved(LOOP, "loop.toml")
    assert cli("report", *files, "-o", tmp_path / "a.tex").returncode == 0
    text = (tmp_path / "a.tex").read_text("ascii")
    assert text.count(r"\begin{tikzpicture}") == 2
    assert r"\input" not in text
    assert "Overfull" not in compiled(text, tmp_path)
    assert cli("report", *files, "-o", tmp_path / "a.pdf").returncode == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@needs_tex
@pytest.mark.parametrize("what", ["mu(uniform)", "abs(p - 1/2) * (1 + p)^40 + 1"])
def test_a_closed_form_can_be_input_by_a_paper(what, cli, saved, tmp_path):
    assert cli("eval", saved(AWKWARD), what, "--latex", "-o", tmp_path / "mu.tex").returncode == 0
    assert r"\hat" in (tmp_path / "mu.tex").read_text()
    paper = r"\documentclass{article}\usepackage{amsmath}\begin{document}\[x = \input{mu}\]"
    assert "Overfull" not in compiled(paper + r"\end{document}", tmp_path)


@pytest.mark.parametrize(
    "symbol", [r"\input{x}", r"\hat{p", "p}", r"\def\a{}", "%", "p^^5c", "", "1-x"]
)
def test_a_symbol_is_only_a_symbol(symbol, saved):
    with pytest.raises(op.InputError, match=r"latex\.p: "):
        op.load(saved(AWKWARD.replace(r"\hat{p}_{\mathrm{win}}", symbol)))


@needs_tex
def test_a_symbol_with_an_accent_and_a_superscript_can_be_squared(saved, tmp_path):
    square = op.load(saved(AWKWARD.replace(r"_{\mathrm{win}}", "^a"))).eval("p^2").latex()
    paper = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}${square}$"
    assert "Double" not in compiled(paper + r"\end{document}", tmp_path)


def test_two_names_never_share_a_symbol(saved):
    names = 'parameters = { s1 = "real", s_1 = "real", p = "real" }\n'
    assert op.load(saved(names + LOOP)).eval("s1 - s_1").latex() == r"\mathit{s1} - \mathit{s\_1}"
    with pytest.raises(op.InputError, match="already the symbol of p"):
        op.load(saved(names + "latex.s1 = 'p'" + LOOP))


@pytest.mark.parametrize(
    ("that", "shown"),
    [
        ("mu(pi) > 1", r"\lvert"),
        ("prob(pi, s, a1) == 1", r"\theta"),
        ("not all(mu(pi, z) > 9 for z in states) or 1 > 2", r"((\forall z \in"),
        ("sum(1 for x in states) != sum(1 for x in actions)", "actions"),
        ("r(s, a1) == reward(s, a1) + 1", "r(s, a_{1}) = R(s, a_{1})"),
        ("d(2, 5) == 3", "d(2, 5)"),
    ],
)
def test_a_claim_is_typeset_with_its_own_meaning(that, shown, saved):
    more = f"[latex]\npi = '\\pi_\\theta'\n[policies.pi]\nplay = 'a1'\n[[claims]]\nthat = '{that}'"
    more += '\n[define]\n"r(s, a)" = "reward(s, a) + 1"\n"d(x, y)" = "y - x"'
    claim = op.load(saved(LOOP + more)).report(claims=True).latex().split("Claim 1. Proved.")[1]
    assert shown in claim.split("samepage")[0]


def test_a_failed_run_leaves_the_old_file(cli, saved):
    old, bad = saved("old", "a.tex"), saved(LOOP.replace("1/2", "2"), "bad.toml")
    assert cli("report", saved(LOOP), bad, "-o", old).returncode == 2
    assert cli("eval", saved(LOOP), "mu(nobody)", "--latex", "-o", old).returncode == 2
    assert old.read_text() == "old"


def test_a_report_says_what_was_not_expected(cli, saved, tmp_path):
    case = saved(AWKWARD.replace('expect = "refuted"', ""))
    assert cli("report", case, "-o", tmp_path / "a.html").returncode == 1
    assert [x.status for x in op.load(case).report().results] == ["ok", "unexpected"]
