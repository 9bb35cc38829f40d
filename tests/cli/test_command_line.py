import json
import os

import pytest
from helpers import LOOP, ROOT, UNDECIDED

from occproof.api.workers import OutOfTime, Stopped, perform

SECTION_1_1 = ROOT / "cases/occupancy-measures/loop-then-stop.toml"
FREE = '[parameters]\np = "[0, 1]"\nn = "integer >= 0"\n' + LOOP


def claims(*entries):
    return FREE + "".join(f"[[claims]]\n{entry}\n" for entry in entries)


@pytest.mark.parametrize(
    ("entries", "status"),
    [
        (['that = "p <= 1"', 'that = "p < 1"\nexpect = "refuted"'], 0),
        (['that = "p < 1"', f'that = "{UNDECIDED}"'], 1),
        (['that = "1/p > 0"\nexpect = "refuted"'], 1),
        (['that = "q < 1"'], 2),
        (['that = "p < 1"\nassume = ["mu(uniform) < 0"]'], 2),
        (['that = "p <= 1"', f'that = "{UNDECIDED}"'], 3),
    ],
)
def test_exit_status(cli, saved, entries, status):
    assert cli("check", saved(claims(*entries))).returncode == status


def test_json_has_the_witness_and_both_sides(cli, saved):
    printed = json.loads(
        cli("check", saved(claims('that = "p < 1"')), "--json", "--jobs", 2).stdout
    )
    assert printed["format"] == 1
    assert printed["cases"][0]["claims"] == [
        {
            "name": None,
            "that": "p < 1",
            "assume": [],
            "expected": "proved",
            "verdict": "refuted",
            "status": "unexpected",
            "cause": "false",
            "witness": {"p": "1", "n": "0"},
            "sides": ["1", "1"],
            "reason": "the left side is 1, the right side 1",
            "relies_on": [],
            "counterexample": None,
        }
    ]


def test_a_verdict_is_shown_with_its_assumptions(cli, saved):
    path = saved(claims('that = "p < 1"\nassume = ["p <= 1/2", "n > 0"]'))
    lines = [*map(str.strip, cli("check", path).stdout.splitlines())]
    assert {"proved     p < 1", "assuming p <= 1/2", "assuming n > 0"} <= set(lines)


def test_set_skips_what_it_empties_and_what_it_mends(cli, saved):
    path = saved(
        claims(
            'that = "p == 1"\nassume = ["p > 0.9"]',
            'that = "p < 1"\nexpect = "refuted"',
            'that = "p == 1/2"',
        )
    )
    done = cli("check", path, "--set", "p=0.5", "--json")
    assert [c["status"] for c in json.loads(done.stdout)["cases"][0]["claims"]] == [
        "skipped",
        "skipped",
        "ok",
    ]
    assert done.returncode == 0
    assert "outside the region" in cli("check", path, "--set", "p=2").stderr
    assert "unknown parameter 'q'" in cli("check", path, "--set", "q=0").stderr


def test_a_bad_file_in_a_folder_does_not_stop_the_others(cli, saved):
    saved("nonsense", "a.toml")
    done = cli("check", saved(claims('that = "p <= 1"'), "b.toml").parent)
    assert (done.returncode, "1 as expected" in done.stdout, "a.toml" in done.stderr) == (
        2,
        True,
        True,
    )


def _misbehave(_, how):
    while how == "hang":
        pass
    return os._exit(1) if how == "die" else how


def test_a_time_out_or_a_dead_worker_costs_one_task():
    hung, died, fine = perform(_misbehave, [None], [(0, "hang"), (0, "die"), (0, "fine")], 3, 1)
    assert (type(hung), "time limit" in str(hung)) == (OutOfTime, True)
    assert (type(died), "died" in str(died)) == (Stopped, True)
    assert fine == "fine"


def test_derive_prints_the_proof_of_section_1_1(cli):
    printed = cli("derive", SECTION_1_1).stdout
    assert "μ^π(s, a2) = y(s) = γ^n" in printed
    assert "μ^π(s, a1)/μ^π(s) = (1 - γ^n)/(1 - γ^(n + 1))" in printed
    assert "Hence μ^π̃ = μ^π" in printed
    [policy] = json.loads(cli("derive", SECTION_1_1, "--json", "--set", "n=1").stdout)["policies"]
    assert {"state": "s", "action": "a2", "value": "gamma/(1 + gamma)"} in policy["parts"][0][
        "markov"
    ]


def test_eval(cli):
    assert cli("eval", SECTION_1_1, "-mu(pi, s, a2)").stdout == "-gamma^n\n"
    assert cli("eval", SECTION_1_1, "mu(pi, s, a2)", "--latex").stdout == "{\\gamma}^{n}\n"
    lines = cli("eval", ROOT / "cases/occupancy-measures/no-discount.toml", "mu(coin, s)").stdout
    assert [" ".join(line.split()) for line in lines.splitlines()] == [
        "1/(1 - theta) if 0 <= theta < 1",
        "oo if theta == 1",
    ]


def test_an_answer_may_have_more_digits_than_python_prints(cli):
    printed = cli("eval", SECTION_1_1, "value(pi)", "--set", "gamma=0.1", "--set", "n=5000").stdout
    assert printed == "1/1" + "0" * 5000 + "\n"


def test_a_title_cannot_steer_the_terminal(cli, saved):
    path = saved('title = "\\u001b[2J[bold]"\n' + claims('that = "p <= 1"'))
    for command in ("check", "derive"):
        assert "\\x1b[2J[bold]" in cli(command, path).stdout
