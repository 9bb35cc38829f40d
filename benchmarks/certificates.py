"""Time writing and replaying certificates at two sizes, and print a table in Markdown."""

import json
import tempfile
from pathlib import Path

import tomli_w
from growth import corridor
from within import seconds

import occproof as op
from occproof.certificate import checker


def counter(size):
    """A policy that counts to `size`, and stops."""
    modes = {f"m{i}": "wait" if i < size - 1 else "stop" for i in range(size)}
    switches = [{"from": f"m{i}", "to": f"m{i + 1}"} for i in range(size - 1)]
    return {
        "mdp": {"discount": 1, "start": "s", "transitions": {"s": {"wait": "s", "stop": "end"}}},
        "policies": {"pi": {"start": "m0", "modes": modes, "switch": switches}},
        "claims": [{"that": f"mu(pi) == {size}"}],
    }


def on_corridor(that):
    def case(size):
        data = corridor(size)
        return {**data, "policies": {"pi": data["policies"]["pi"]}, "claims": [{"that": that}]}

    return case


TASKS = {
    "Nodes of a policy's memory": (counter, 1000),
    "States, with `V(P, s)` at each": (on_corridor("all(V(pi, s) >= 1 for s in states)"), 200),
    "States, for an optimum": (on_corridor("optimal(pi)"), 200),
}


def measured(path):
    """Return the certificate's size in kB, and the seconds to find it and to replay it."""
    words = json.dumps(certificate := op.load(path).certify())
    assert certificate["claims"]
    finding = seconds(lambda: op.load(path), lambda case: case.certify())
    return (
        len(words) / 1000,
        finding,
        seconds(lambda: words, lambda x: [*checker.check(json.loads(x))]),
    )


def main():
    print("| task | size | kB | finding (s) | replaying (s) | ratio |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "case.toml"
        for words, (case, small) in TASKS.items():
            for size in (small, 4 * small):
                path.write_text(tomli_w.dumps(case(size)))
                kilobytes, finding, replaying = measured(path)
                row = f"{size} | {kilobytes:.0f} | {finding:.2f} | {replaying:.2f}"
                print(f"| {words} | {row} | {replaying / finding:.2f} |")


if __name__ == "__main__":
    main()
