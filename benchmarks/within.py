"""Time pairs of tasks within occproof, and print their ratios as a table in Markdown."""

import csv
import subprocess
import sys
import tempfile
import time
import tomllib
import tracemalloc
from collections import deque
from pathlib import Path
from random import Random

import tomli_w
from workloads import write

import occproof as op

ROOT = Path(__file__).parent.parent
ENTROPY = ROOT / "cases/number-of-trials/entropy.toml"
MODES = ["east", "south", "west", "north"]


def seconds(make, task, repeats=3):
    """Return the least time of a task, each time on a case that was freshly made."""

    def once():
        subject = make()
        started = time.perf_counter()
        task(subject)
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def checking(folder, name, claim, **more):
    data = tomllib.loads(write(folder, name)[0].read_text())
    path = folder / "changed.toml"
    path.write_text(tomli_w.dumps({**data, **more, "claims": [{"that": claim}]}))

    def check(case):
        assert case.check()[0].status == "ok"

    return seconds(lambda: op.load(path), check)


def equivalence(folder):
    switch = [
        {"from": mode, "to": {mode: "3/4", MODES[(i + 1) % 4]: "1/4"}}
        for i, mode in enumerate(MODES)
    ]
    policies = {"pi": {"start": "east", "modes": {m: m for m in MODES}, "switch": switch}}
    claims = ["equivalent(pi, markov(pi))", "finite(pi)"]
    return [checking(folder, "grid-10", claim, policies=policies) for claim in claims]


def quadratic(folder, coordinates=5):
    utilities = {"f": f"({' + '.join(f'{i + 1}*d[s{i}]' for i in range(coordinates))})^2"}
    whole = checking(folder, "grid-10", "trials(f, pi, 10) > 0", utilities=utilities)
    return whole / coordinates, checking(folder, "grid-10", "finite(pi)")


def enclosure(_):
    def make():
        return op.load(ENTROPY).given(gamma="9/10")

    term = "trials(f, pi, 10)"
    pilot = make().estimate(term, samples=5000)
    samples = round(5000 * ((pilot.high - pilot.mean) / 1e-4) ** 2)
    return (
        seconds(make, lambda case: case.enclose(term, "2/10000")),
        seconds(make, lambda case: case.estimate(term, samples=samples), 1),
    )


def log_of(folder, rows, rewards=8):
    """Write episodes of 50 steps on 100 states and 4 actions, with so many possible rewards."""
    random, path = Random(0), folder / f"{rows}.csv"
    states = [random.randrange(100) for _ in range(rows + 1)]
    lines = (
        f"{i // 50},s{states[i]},a{random.randrange(4)},"
        f"{2 * random.randrange(rewards) / rewards},s{states[i + 1]}"
        for i in range(rows)
    )
    path.write_text("\n".join(["episode,state,action,reward,next", *lines]))
    return path


def log_time(folder):
    return [seconds(lambda n=n: log_of(folder, n), op.Log, 2) for n in (10**6, 10**5)]


def split_into_cells(path):
    with path.open(newline="") as file:
        deque(csv.reader(file), maxlen=0)


def checked_from_log(path):
    data = {
        "mdp": {"data": path.name, "discount": "9/10"},
        "policies": {"pi": {"clone": path.name, "discounted": False}},
        "claims": [{"that": "value(pi) > 0"}],
    }
    (case := path.with_suffix(".toml")).write_text(tomli_w.dumps(data))
    assert op.load(case).check()[0].status == "ok"


def beside_csv(task, rewards=8):
    def measure(folder):
        path = log_of(folder, 10**6, rewards)
        return [seconds(lambda: path, each, 2) for each in (task, split_into_cells)]

    return measure


def starting(*arguments):
    """Time a command beside a bare interpreter. `mine.toml` is the README's."""

    def measure(folder):
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        case = readme.partition("`mine.toml`")[2].partition("```toml")[2].partition("```")[0]
        (folder / "mine.toml").write_text(case, encoding="utf-8")

        def run(words):
            subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)

        commands = ["-m", "occproof", *arguments], ["-c", "pass"]
        return [seconds(words.copy, run, 10) for words in commands]

    return measure


def log_memory(folder):
    def peak(path):
        tracemalloc.start()
        op.Log(path)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used / 2**20

    return [peak(log_of(folder, rows)) for rows in (10**6, 10**5)]


PAIRS = {
    "The equivalence for four modes on grid-10 | its occupancy alone": equivalence,
    "A quadratic utility on grid-10, for each of 5 states | one occupancy": quadratic,
    "Enclosing an entropy to ±0.0001 (γ = 0.9, K = 10) | sampling to that 95% width": enclosure,
    "Reading a log of 1,000,000 rows | of 100,000 rows": log_time,
    "The same, as the peak of allocated MB | of 100,000 rows": log_memory,
    "Reading a log of 1,000,000 rows | Python's `csv.reader` alone": beside_csv(op.Log),
    "The same, if nearly all rewards differ | the same": beside_csv(op.Log, 10**9),
    "The value of that first log's clone, from the file | the same": beside_csv(checked_from_log),
    "`occproof --help` | `python -c pass`": starting("--help"),
    "`occproof check mine.toml` | the same": starting("check", "mine.toml"),
}


def main():
    print("| task | beside | task (s) | beside (s) | ratio |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for words, measure in PAIRS.items():
            first, second = measure(Path(scratch))
            print(f"| {words} | {first:.3f} | {second:.3f} | {first / second:.2g} |", flush=True)


if __name__ == "__main__":
    main()
