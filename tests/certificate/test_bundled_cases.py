"""Every bundled case is certified and replayed, and the manual gives the share that is covered."""

import json
import tomllib

import pytest
from helpers import ROOT

import occproof as op
from occproof.certificate import checker

CASES = {f"{x.parent.name}/{x.stem}": x for x in sorted(ROOT.glob("cases/*/*.toml"))}
DATA = {name: tomllib.loads(path.read_text("utf-8")) for name, path in CASES.items()}
INFINITE = [x for x in CASES if DATA[x].get("mdp", {}).get("kind") in ("walk", "interval")]
# How many claims of a case are left out.
TRANSCENDENTAL = {
    "number-of-trials/entropy": 7,
    "number-of-trials/entropy-noisy": 2,
    "number-of-trials/imitation": 6,
    "number-of-trials/imitation-noisy": 3,
    "number-of-trials/quadratic": 3,
    "number-of-trials/running-mean": 1,
    "number-of-trials/steep-utilities": 2,
    "textbook/policy-gradient": 3,
    "textbook/side-lemmas": 8,
    "theorems/baseline": 1,
}
OTHERS = {
    "examples/memory": 3,
    "number-of-trials/every-gumdp": 3,
    "occupancy-measures/doubling-epochs": 4,
    "occupancy-measures/every-markovian-policy": 1,
    "occupancy-measures/every-policy": 2,
    "occupancy-measures/fading-stop": 3,
    "occupancy-measures/loop-then-stop": 1,
    "textbook/side-lemmas": 1,
}


@pytest.mark.parametrize("name", [x for x in CASES if x not in INFINITE])
def test_a_bundled_case_is_certified_and_replayed(name):
    certificate = json.loads(json.dumps(op.load(CASES[name]).certify()))
    covered = len(DATA[name]["claims"]) - TRANSCENDENTAL.get(name, 0) - OTHERS.get(name, 0)
    assert f"Claims established: {covered}." in [*checker.check(certificate)][-1]


def test_the_manual_gives_the_share():
    count = sum(len(data["claims"]) for data in DATA.values())
    beyond = sum(TRANSCENDENTAL.values()) + sum(len(DATA[name]["claims"]) for name in INFINITE)
    others = sum(OTHERS.values())
    words = (
        f"Certificates cover {count - beyond - others} of the {count} claims in `cases/`. Of the "
        f"rest, {beyond} have a logarithm, an exponential or infinitely many states, and {others}"
    )
    assert words in " ".join((ROOT / "docs/certificates.md").read_text("utf-8").split())
