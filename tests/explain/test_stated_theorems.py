"""What `derive` and `report` say of a case that leaves its MDP or a policy free."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from occproof.api.case import from_text
from occproof.claims.verdict import Decision, Verdict
from occproof.cli import app
from occproof.explain import claims
from occproof.model.derivation import Listing
from occproof.render import html, latex, terminal
from occproof.render.markdown import derivation_markdown
from occproof.render.pdf import compiled

CASE = """
parameters = { gamma = "[0, 1)", "f(s, a)" = "[0, 1]" }
mdp = { kind = "any", discount = "gamma" }
policies.pi.any = "history"
variants.hat = { start = "any", rewards = "f(s, a)" }
"""
TWO_CLAIMS = """
[[claims]]
name = "Same occupancy"
that = "equivalent(pi, markov(pi))"
[[claims]]
that = "value(pi) == value(markov(pi))"
"""


def words(derivation):
    return " ".join(derivation.text().split())


def derive(tmp_path, source, *flags):
    (path := tmp_path / "case.toml").write_text(source)
    return CliRunner().invoke(app, ["derive", str(path), *flags])


def test_the_setting_says_what_is_free():
    found = words(from_text(CASE).derive())
    assert "The MDP is any finite one" in found
    assert "A step may end the episode" in found
    assert "with the same states and actions but any start" in found
    assert "r^hat(s, a) = f(s, a)" in found
    assert "The policy π is any history-dependent policy." in found
    assert "f is any real function of a state and an action, with" in found


def test_a_theorem_states_its_hypotheses():
    claim = '[[claims]]\nassume = ["gamma > 0"]\nthat = "value(pi @ hat) >= 0"'
    assert (
        "Proved. For every finite MDP, every variant hat, every history-dependent policy π, and "
        "every function f, assuming γ > 0:"
    ) in words(from_text(CASE + claim).report())


def test_a_lemma_of_two_claims_is_proved_once():
    found = words(from_text(CASE + TWO_CLAIMS).derive())
    assert found.count("This proves Lemma A.") == 1
    assert found.count("This proves the claim.") == 2
    assert "Lemma A holds here too" in found
    assert "Lemma B" not in found
    assert "Where γ" not in found


def test_no_abbreviation_is_divided_by_what_may_be_zero():
    case = CASE + 'define.later = "gamma*value(pi)"' + TWO_CLAIMS
    assert "later" not in words(from_text(case).derive()).partition("Working")[2]


@pytest.mark.parametrize(("source", "flags"), [(CASE, []), (CASE + TWO_CLAIMS, ["--policy", "pi"])])
def test_a_free_policy_is_derived_from_the_relations(tmp_path, source, flags):
    result = derive(tmp_path, source, *flags)
    assert result.exit_code == 0
    assert "μ^π = μ^π̃" in result.output
    assert result.output.count("This proves the claim.") == 1
    [policy] = json.loads(derive(tmp_path, source, "--json", *flags).output)["policies"]
    assert [part["equivalence"] for part in policy["parts"]] == ["proved"]


def test_the_proof_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text()
    shown = (
        manual.partition("## Proofs on every MDP")[2].partition("```text")[2].partition("```")[0]
    )
    source = CASE.replace('kind = "any"', 'kind = "any", ending = false')
    case = from_text(source + '[[claims]]\nthat = "mu(pi) <= 1/(1 - gamma)"')
    assert shown.strip()
    assert shown in case.derive().text()


def test_json_has_the_claims(tmp_path):
    found = json.loads(derive(tmp_path, CASE + TWO_CLAIMS, "--json").output)
    assert found["policies"] == []
    assert [x["verdict"] for x in found["claims"]] == ["proved", "proved"]


def test_an_undecided_claim_says_why(tmp_path):
    result = derive(tmp_path, CASE + '[[claims]]\nthat = "ends(pi) <= 1"', "--timeout", "1")
    assert result.exit_code == 3
    assert "Undecided." in result.output
    assert "Reason: " in result.output


def test_a_long_proof_is_left_out_unless_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(claims, "_MOST_LINES", 3)
    case = from_text(CASE + TWO_CLAIMS)
    assert "They are left out here" in words(case.derive())
    assert "This proves the claim" not in words(case.derive())
    assert "This proves the claim" in words(case.derive(full=True))


AWKWARD = 'title = "\\\\input{x} 5% $ & # ^ ~ <script> ``` \\allowbreak \x1b[2J é 中"\n\n[mdp]\n'


def test_a_counterexample_is_shown_as_it_is():
    problem = from_text(CASE + TWO_CLAIMS)._problem
    decision = replace(Decision(Verdict.REFUTED, "ok", cause="false"), counterexample=AWKWARD)
    steps = [*claims.verdicts(problem, [(problem.claims[0], decision)])]
    assert steps[-1] == Listing(AWKWARD)
    line = AWKWARD.splitlines()[0].replace("\x1b", "\\x1b")
    assert f"    {line}\n\n    [mdp]" in terminal.derivation_text(steps)
    assert f"````toml\n{line}\n\n[mdp]\n````" in derivation_markdown(steps)
    assert "&lt;script&gt;" in html.body_html(steps)
    assert "\\input" not in latex.derivation_latex(steps)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_proofs_and_counterexamples_compile():
    body = from_text(CASE + TWO_CLAIMS).derive().latex() + latex.derivation_latex(
        [Listing(AWKWARD)]
    )
    assert compiled(latex.document(body)).startswith(b"%PDF")
