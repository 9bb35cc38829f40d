"""Time every claim of cases/theorems, and print a table in Markdown.

theorems.py [NAME ...]

A name is that of a case, without its suffix. With none, all are timed.
"""

import sys
import time
import tomllib
from pathlib import Path

from occproof.formats.case import build
from occproof.search.deciding import decide

FOLDER = Path(__file__).parent.parent / "cases/theorems"


def seconds(data, place):
    """Return the CPU time to decide a claim and its lemmas, in a case that is freshly read."""
    problem = build(data)
    claim = problem.claims[place]
    started = time.process_time()
    assert decide(problem, claim).word == claim.expected
    return time.process_time() - started


def main(names):
    known = sorted(path.stem for path in FOLDER.glob("*.toml"))
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"{FOLDER} has no case named {unknown[0]}. It has: {', '.join(known)}.")
    print("| case | claim | verdict | CPU (s) |\n" + "|---" * 4 + "|")
    for name in names or known:
        data = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
        for place, claim in enumerate(data["claims"]):
            least = min(seconds(data, place) for _ in range(3))
            words, verdict = claim.get("name", claim["that"]), claim.get("expect", "proved")
            print(f"| {name} | {words} | {verdict} | {least:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
