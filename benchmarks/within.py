"""Time pairs of tasks within occproof, and print their ratios as a table in Markdown."""

import tempfile
import time
import tomllib
import tracemalloc
from pathlib import Path
from random import Random

import tomli_w
from workloads import write

import occproof as op

ENTROPY = Path(__file__).parent.parent / "cases/number-of-trials/entropy.toml"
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


def log_of(folder, rows):
    """Write episodes of 50 steps on 100 states and 4 actions."""
    random, path = Random(0), folder / f"{rows}.csv"
    states = [random.randrange(100) for _ in range(rows + 1)]
    lines = (
        f"{i // 50},s{states[i]},a{random.randrange(4)},{random.randrange(8) / 4},s{states[i + 1]}"
        for i in range(rows)
    )
    path.write_text("\n".join(["episode,state,action,reward,next", *lines]))
    return path


def log_time(folder):
    return [seconds(lambda n=n: log_of(folder, n), op.Log, 2) for n in (10**6, 10**5)]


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
}


def main():
    print("| task | beside | task (s) | beside (s) | ratio |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for words, measure in PAIRS.items():
            first, second = measure(Path(scratch))
            print(f"| {words} | {first:.3f} | {second:.3f} | {first / second:.2g} |", flush=True)


if __name__ == "__main__":
    main()
