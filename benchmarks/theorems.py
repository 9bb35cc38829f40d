"""Time the proofs of the theorems on every MDP, and print a table in Markdown.

theorems.py [NAME ...]

A name is that of a case in cases/theorems, without its suffix. With none, all are timed.
"""

import sys
import time
import tomllib
from pathlib import Path

from occproof.claims.theorems import Reading, theorems
from occproof.formats.case import build
from occproof.general.proofs import combinations_in

FOLDER = Path(__file__).parent.parent / "cases/theorems"
GREATEST_EFFORT = 2


def measured(data, place, repeats=3):
    """Return the least CPU time of a proof, each time in a case freshly read, and its lines."""

    def once():
        problem = build(data)
        started = time.process_time()
        found = theorems([Reading(problem, problem.claims[place])], GREATEST_EFFORT)
        seconds = time.process_time() - started
        steps = {id(x): x for _, theorem in found for x in combinations_in(theorem.proof)}
        return seconds, sum(len(step.lines) for step in steps.values())

    return min(once() for _ in range(repeats))


def main(names):
    known = sorted(path.stem for path in FOLDER.glob("*.toml"))
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"{FOLDER} has no case named {unknown[0]}. It has: {', '.join(known)}.")
    print("| case | theorem | lines | CPU (s) |\n" + "|---" * 4 + "|")
    for name in names or known:
        data = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
        for place, claim in enumerate(data["claims"]):
            if claim.get("expect", "proved") == "proved":
                seconds, lines = measured(data, place)
                words = claim.get("name", claim["that"])
                print(f"| {name} | {words} | {lines} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
