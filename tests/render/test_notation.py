"""The field's notation, a case's own symbols, and the letters of other languages."""

import re
import shutil
import subprocess
import unicodedata

import pytest
from helpers import LOOP, compiled, needs_tex

import occproof as op
from occproof.render.latex import document
from occproof.render.tex_text import escaped


def report(saved, top, *claims):
    listed = ", ".join(f'{{ that = "{x}" }}' for x in claims)
    return op.load(saved(f"{top}\nclaims = [{listed}]\n{LOOP}")).report()


def test_a_policy_is_pi_with_its_name(saved):
    policies = 'policies = { old.play = "a1", pi_new.play = "a2", b.play = "a1" }\nlatex.b = "q"'
    claim = "prob(old, s, a1) + prob(pi_new, s, a1) == prob(b, s, a1)"
    latex = re.sub(r"\\mathrm|[{}]", "", report(saved, policies, claim).latex())
    assert r"\pi_old(a_1 \mid s) + \pi_new(a_1 \mid s) = q(a_1 \mid s)" in latex


def test_pi_is_not_a_policy_beside_a_parameter_pi(saved):
    top = 'parameters.pi = "(0, 1)"\npolicies.old.play = "a1"'
    words = report(saved, top, "prob(old, s, a1) > pi").text()
    assert "φ_old(a1 | s) > π" in words
    assert "Here φ stands for the chance" in words


def test_e_is_the_base_of_the_exponential_unless_the_case_has_its_own(saved):
    def latex(name):
        return op.load(saved(f'parameters.{name} = "real"\n{LOOP}')).eval(f"exp({name})").latex()

    assert latex("eps") == r"e^{{\varepsilon}}"
    assert latex("e") == r"\operatorname{exp}(e)"


def test_eps_and_epsilon_are_told_apart(saved):
    case = op.load(saved(f'parameters = {{ eps = "real", epsilon = "real" }}\n{LOOP}'))
    assert case.eval("eps - epsilon").latex() == r"\mathit{eps} - \mathit{epsilon}"


def test_eps_gives_way_to_a_symbol_like_it(saved):
    top = "parameters = { eps = 'real', p = 'real' }\nlatex.p = '\\varepsilon'"
    latex = op.load(saved(f"{top}\n{LOOP}")).eval("eps - p").latex()
    assert latex.count("varepsilon") == 1
    assert "eps\\text" in latex


def test_a_term_may_be_given_a_symbol(saved):
    top = """latex = { value = 'J', mu = '\\hat{x}', ends = 'T' }\npolicies.pi.play = "a1" """
    found = report(saved, top, "value(pi) <= mu(pi, s)*ends(pi)")
    assert "J^π ≤ x^π(s)·T(π)" in found.text()
    latex = found.latex()
    assert r"{J}^{{\pi}} \le {\hat {{x}}}^{{\pi}}(s)\,{T}({\pi})" in latex
    assert not re.search(r"\\(rho|mu)\b", latex)
    # The visits to a state were x, and have made way.
    assert "Let y count" in op.load(saved(f"{top}\n{LOOP}")).derive().text()


def test_an_index_of_a_claim_gives_way_to_a_symbol(saved):
    top = "parameters.slip = '(0, 1)'\nlatex.slip = 'k'"
    latex = report(saved, top, "sum(k*slip, k, 1, 2) > 0").latex()
    assert r"\sum_{i=1}^{2} i\,{k} > 0" in latex


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("parameters.J = 'real'\nlatex.value = 'J'", "already the symbol of J"),
        ("latex = { value = 'J', Q = 'J' }", "already the symbol of value"),
        ("latex.best_value = 'J'", "has none of its own"),
        ("latex.valeu = 'J'", "Did you mean 'value'"),
    ],
)
def test_a_symbol_has_one_meaning(top, message, saved):
    with pytest.raises(op.InputError, match=message):
        op.load(saved(f"{top}\n{LOOP}"))


def test_every_latin_and_greek_letter_with_accents_is_a_letter():
    codes = [
        *range(0xC0, 0x180),
        *range(0x218, 0x21C),
        *range(0x386, 0x3CF),
        *range(0x1EA0, 0x1EFA),
    ]
    letters = filter(str.isalpha, map(chr, codes))
    # These are of Sami, Catalan and old Greenlandic, or no longer used.
    assert "".join(x for x in letters if "U+" in escaped(x)) == "ĸĿŀŉŊŦŧſ"


@needs_tex
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_letters_and_quotes_keep_their_shapes(tmp_path):
    quotes = "\"a\" 'b' !` ?` “c” ‘d’ e--f"
    names = "Erdős Dağ Timișoara Wałęsa κατάσταση Nguyễn Đorđe Ἀθῆναι"
    log = compiled(document(escaped(f"{quotes} {names} {'W' * 200}")), tmp_path)
    assert not re.search(r"Overfull|Missing character", log)
    command = ["pdftotext", str(tmp_path / "proof.pdf"), "-"]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert quotes in unicodedata.normalize("NFC", words)
    assert "U+" not in words
