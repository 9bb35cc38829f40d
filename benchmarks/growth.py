"""Time tasks at two sizes, one ten times the other, and print the ratios as a table in Markdown."""

import subprocess
import sys
import tempfile
from pathlib import Path

import scipy.sparse
import tomli_w
from within import seconds

import occproof as op
from occproof.syntax.parser import parse


def corridor(size):
    """Return a case whose states each reach a different set of the others."""
    after = [*(f"s{i}" for i in range(1, size)), "end"]
    return {
        "mdp": {
            "discount": 1,
            "start": "s0",
            "transitions": {f"s{i}": {"on": after[i], "quit": "end"} for i in range(size)},
            "rewards": {f"s{i}": {"on": 1} for i in range(size)},
        },
        "policies": {
            "pi": {"play": "on"},
            "late": {"phases": [{"steps": 3, "play": "uniform"}, {"follow": "pi"}]},
        },
    }


def saved(folder, size, claims, **more):
    path = folder / "case.toml"
    data = {**corridor(size), **more, "claims": [{"that": x} for x in claims]}
    path.write_text(tomli_w.dumps(data))
    return path


def checked(path):
    assert all(result.status == "ok" for result in op.load(path).check())


def over_states(term):
    claims = [f"all({term} >= 0 for s in states)"]
    return lambda folder, size: seconds(lambda: saved(folder, size, claims), checked)


def many_claims(folder, count):
    claims = [f"abs(p - 1/{i + 1}) <= mu(pi, s{i % 10})" for i in range(count)]
    return seconds(lambda: saved(folder, 10, claims, parameters={"p": "[0, 1]"}), checked)


def parameters(assumption=None):
    """Each state has a parameter, which is used in a transition, a reward and the policy."""

    def measure(folder, count):
        after = [*(f"s{i}" for i in range(1, count)), "end"]
        data = {
            "parameters": {f"p{i}": "(0, 1)" for i in range(count)},
            "assume": [assumption(i) for i in range(count - 1)] if assumption else [],
            "mdp": {
                "discount": "9/10",
                "start": "s0",
                "transitions": {
                    f"s{i}": {"on": {after[i]: f"p{i}", "s0": f"1 - p{i}"}, "quit": "end"}
                    for i in range(count)
                },
                "rewards": {f"s{i}": {"on": f"p{i}/(1 + p0)"} for i in range(count)},
            },
            "policies": {
                "pi": {
                    "play": {
                        f"s{i}": {"on": f"p0*p{i}", "quit": f"1 - p0*p{i}"} for i in range(count)
                    }
                }
            },
        }
        (path := folder / "case.toml").write_text(tomli_w.dumps(data))
        return seconds(parse.cache_clear, lambda _: op.load(path))

    return measure


def sparse_arrays(_, size):
    ring = scipy.sparse.eye_array(size, k=1) + scipy.sparse.eye_array(size, k=1 - size)
    moves = [ring.tocsr(), scipy.sparse.eye_array(size).tocsr()]
    options = {"layout": "pymdptoolbox", "start": 0, "discount": "9/10"}
    return seconds(lambda: moves, lambda arrays: op.MDP.from_arrays(arrays, **options))


def plugin(folder, limit):
    path = saved(folder, 2000, [f"mu(uniform, s{i}) <= 1" for i in range(50)])
    options = ["-o", f"occproof_cases={folder}", "-o", f"occproof_timeout={limit}"]
    command = [sys.executable, "-m", "pytest", "-q", "--rootdir", folder, *options, path]
    return seconds(
        lambda: command, lambda c: subprocess.run(c, cwd=folder, check=True, capture_output=True)
    )


GROWTH = {
    "`V(P, s)` at all states, of a stationary policy": (over_states("V(pi, s)"), 500),
    "The same, of a schedule": (over_states("V(late, s)"), 500),
    "The same, of a Markov policy": (over_states("V(markov(late), s)"), 500),
    "`best_value(s)` at all states": (over_states("best_value(s)"), 500),
    "Claims in one case": (many_claims, 100),
    "Loading a case, by its parameters": (parameters(), 10),
    "The same, with `p0 + p1 <= 1`, `p1 + p2 <= 1`, …": (
        parameters(lambda i: f"p{i} + p{i + 1} <= 1"),
        10,
    ),
    "States of sparse arrays": (sparse_arrays, 2000),
}


def main():
    print("| task | size | seconds | at ten times the size | ratio |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for words, (measure, size) in GROWTH.items():
            small, large = measure(folder, size), measure(folder, 10 * size)
            print(f"| {words} | {size} | {small:.3f} | {large:.3f} | {large / small:.2g} |")
        ratio = plugin(folder, 60) / plugin(folder, 0)
    print(f"\npytest on 50 claims takes {ratio:.2g} times as long with `occproof_timeout`.")


if __name__ == "__main__":
    main()
