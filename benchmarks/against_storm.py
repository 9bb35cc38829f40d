"""Time occproof beside Storm, compare their answers, and print a table in Markdown."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import SETTINGS
from workloads import write

COMPARED = ["grid-20", "random-200", "gamma-6", "slip-4"]
ALONE = ["grid-50", "gamma-16", "grid-100"]
# From the Quantitative Verification Benchmark Set: constants, and where an episode ends.
PUBLISHED = {
    "brp": ({"N": 64, "MAX": 5}, '"deadlock"'),
    "crowds": ({"TotalRuns": 5, "CrowdSize": 10}, '"deadlock"'),
    "nand": ({"N": 20, "K": 1}, "s=4"),
}


def measured(*arguments, timeout=None):
    command = [sys.executable, Path(__file__).with_name("measure.py"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def fastest_storm(model, constants, patience):
    found = {}
    for setting in SETTINGS:
        try:
            found[setting] = measured("storm", setting, model, constants, timeout=patience)
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            continue  # It is slower than the others, or does not take this kind of model.
    return min(found.items(), key=lambda item: item[1]["seconds"])


def files(name, scratch, models):
    """Return the case, the expression to compare, and Storm's file and constants."""
    if name not in PUBLISHED:
        case, model = write(scratch, name)
        return case, "mu(pi, s0)", model, ""
    constants, until = PUBLISHED[name]
    model, case = (models / f"{name}.prism").resolve(), scratch / f"{name}.toml"
    words = ", ".join(f"{key} = {x}" for key, x in constants.items())
    case.write_text(
        f"[mdp]\ndiscount = 1\nprism = '{model}'\nconstants = {{ {words} }}\nuntil = '{until}'\n"
        '[[claims]]\nthat = "conserves(uniform)"\n'
    )
    return case, "mu(uniform)", model, words.replace(" ", "")


def row(name, scratch, options):
    case, expression, model, constants = files(name, scratch, options.models)
    ours = measured("ours", case, expression)
    cells = [name, f"{ours['seconds']:.3f}", f"{ours['load']:.2f}", f"{ours['megabytes']:.0f}"]
    if name in ALONE:
        return [*cells, "not run", "", "", ""]
    setting, storm = fastest_storm(model, constants, options.patience)
    if ours["answer"] != storm["answer"]:
        sys.exit(f"{name}: the answers differ")
    ratio = storm["seconds"] / ours["seconds"]
    own = [f"{storm['seconds']:.3f} ({setting.lower()})", f"{storm['load']:.2f}"]
    return [*cells, *own, f"{storm['megabytes']:.0f}", f"{ratio:.3g}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads, such as grid-20; by default, all")
    parser.add_argument("--models", type=Path, help="a folder with brp, crowds and nand.prism")
    parser.add_argument("--patience", type=float, default=30, help="seconds for a Storm setting")
    options = parser.parse_args()
    print("| workload | check (s) | load (s) | MB | Storm (s) | build (s) | MB | speed ratio |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or [*COMPARED, *(PUBLISHED if options.models else ()), *ALONE]:
            print(f"| {' | '.join(row(name, Path(scratch), options))} |", flush=True)


if __name__ == "__main__":
    main()
