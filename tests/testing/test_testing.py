"""The pytest plugin, and the search for counterexamples."""

import subprocess
import sys

import pytest
from helpers import LOOP

import occproof as op
from occproof.testing.falsify import Search, falsify

CLAIMS = """
[[claims]]
that = "mu(uniform) == 4/3"
[[claims]]
name = "A slip"
that = "mu(uniform, s, a1) == p"
"""


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_claims_are_tests_in_another_project(tmp_path, options):
    for folder in ("theorems", "tests"):
        (tmp_path / folder).mkdir()
    (tmp_path / "pytest.ini").write_text("[pytest]\ntestpaths = tests\noccproof_cases = theorems\n")
    (tmp_path / "theorems/loop.toml").write_text(f'parameters.p = "[0, 1]"\n{LOOP}{CLAIMS}')
    (tmp_path / "tests/other.toml").write_text("not = 'a case'")
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
    assert "1 failed, 1 passed" in done.stdout
    assert "at p = 1/2: the left side is 2/3, the right side 1/2" in done.stdout


@pytest.mark.parametrize(
    "that", ["covers(markov(pi), pi)", "realizable(pi)", "ends(pi) == ends(markov(pi))"]
)
def test_a_counterexample_is_found_and_is_small(that, saved):
    case = op.load(saved(falsify(Search(that)).case_file))
    assert [result.cause for result in case.check()] == ["false"]
    assert len(case._problem.mdp.effects) <= 2


def test_finding_none_is_no_proof(cli):
    done = cli("falsify", "covers(markov(pi), pi)", "--assume", "gamma > 0", "--tries", "40")
    assert done.returncode == 3
    assert "proves nothing" in done.stdout


def test_a_bad_conjecture_is_refused(cli):
    done = cli("falsify", "valu(pi) > 0")
    assert done.returncode == 2
    assert "Did you mean 'value'" in done.stderr


def test_a_conjecture_of_everyday_theory_is_falsified(saved):
    that = "all(Q(b, s, a) <= V(b, s) for s, a in pairs)"
    case = op.load(saved(falsify(Search(that, ["gamma < 1"], ["b"])).case_file))
    assert [result.cause for result in case.check()] == ["false"]
