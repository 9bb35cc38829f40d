"""Time occproof beside Storm, compare their answers, and print a table in Markdown."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import tomli_w
from measure import SETTINGS
from workloads import write

COMPARED = ["grid-20", "random-200", "gamma-6", "slip-4", "best-20"]
ALONE = ["grid-50", "gamma-16", "grid-100", "best-100"]
ROUNDS = 7


class Published(NamedTuple):
    """A published model, with one of its questions. `docs/performance.md` gives the sources."""

    file: str
    constants: dict[str, object]
    until: str
    operator: str
    reward: str | None = None


PUBLISHED = {
    "nand": Published("nand.prism", {"N": 20, "K": 1}, "s=4 & z/N<0.1", "P"),
    "crowds": Published("crowds.prism", {"TotalRuns": 5, "CrowdSize": 10}, "observe0>1", "P"),
    "brp": Published("brp.prism", {"N": 64, "MAX": 5}, "s=5", "P"),
    "wlan_dl": Published("wlan_dl.0.prism", {"deadline": 80}, "s1=12 & s2=12", "Pmin"),
    "consensus": Published(
        "consensus.2.prism", {"K": 16}, '"finished" & "all_coins_equal_1"', "Pmin"
    ),
    "firewire": Published(
        "firewire.nm", {"delay": 36, "fast": "1/2"}, '"elected"', 'R{"time"}min', "time"
    ),
}
TERMS = {
    "P": "ends(uniform)",
    "Pmin": "inf(ends(P) for P in policies)",
    'R{"time"}min': "inf(value(P) for P in policies if ends(P) == 1)",
}


def measured(*arguments, timeout=None):
    command = [sys.executable, Path(__file__).with_name("measure.py"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def fastest_setting(question, patience):
    seconds = {}
    for setting in SETTINGS:
        try:
            seconds[setting] = measured("storm", setting, *question, timeout=patience)["seconds"]
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            continue  # It is slower than the others, or does not take this kind of model.
    return min(seconds, key=seconds.get, default=None)


def in_turns(*commands):
    """Return each command's figures, by round. They take turns, since a machine's speed drifts."""
    rounds = [[measured(*command) for command in commands] for _ in range(ROUNDS)]
    return zip(*rounds, strict=True)


def found_in(folders, name):
    paths = (folder / PUBLISHED[name].file for folder in folders)
    return next((path.resolve() for path in paths if path.exists()), None)


def files(name, scratch, folders):
    """Return the case and the term to compare; and Storm's file, constants and property."""
    if name not in PUBLISHED:
        case, model = write(scratch, name)
        if name.startswith("best"):
            return (case, "best_value()"), (model, "", 'Rmax=? [F "end"]')
        return (case, "mu(pi, s0)"), (model, "", 'R=? [F "end"]')
    own, model, case = PUBLISHED[name], found_in(folders, name), scratch / f"{name}.toml"
    mdp = {"discount": 1, "prism": str(model), "constants": own.constants, "until": own.until}
    mdp |= {"reward": own.reward} if own.reward else {}
    term = TERMS[own.operator]
    case.write_text(tomli_w.dumps({"mdp": mdp, "claims": [{"that": f"{term} > 0"}]}))
    constants = ",".join(f"{key}={x}" for key, x in own.constants.items())
    return (case, term), (model, constants, f"{own.operator}=? [F {own.until}]")


def cells(runs):
    forms = {"load": ".2f", "seconds": ".3f", "megabytes": ".0f"}
    return [format(median(run[key] for run in runs), form) for key, form in forms.items()]


def ratio(storm, ours, *steps):
    """Return the median, over the rounds, of Storm's time for some steps over ours."""
    rounds = zip(storm, ours, strict=True)
    return f"{median(sum(map(x.get, steps)) / sum(map(y.get, steps)) for x, y in rounds):.3g}"


def row(name, scratch, options):
    own, question = files(name, scratch, options.models)
    setting = None if name in ALONE else fastest_setting(question, options.patience)
    if setting is None:
        [ours] = in_turns(("ours", *own))
        return [name, *cells(ours), "not run" if name in ALONE else "gave up", *[""] * 5]
    ours, storm = in_turns(("ours", *own), ("storm", setting, *question))
    if len({run["answer"] for run in (*ours, *storm)}) > 1:
        sys.exit(f"{name}: the answers differ")
    ratios = ratio(storm, ours, "seconds"), ratio(storm, ours, "load", "seconds")
    return [name, *cells(ours), *cells(storm), setting.lower(), *ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads, such as grid-20; by default, all")
    parser.add_argument(
        "--models", type=Path, action="append", default=[], help="a folder of published models"
    )
    parser.add_argument("--patience", type=float, default=30, help="seconds for a Storm setting")
    options = parser.parse_args()
    print(
        "| workload | load (s) | check (s) | MB | Storm: build (s) | check (s) | MB | setting "
        "| ratio, solving | ratio, whole |\n" + "|---" * 10 + "|"
    )
    published = [name for name in PUBLISHED if found_in(options.models, name)]
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or [*COMPARED, *published, *ALONE]:
            print(f"| {' | '.join(row(name, Path(scratch), options))} |", flush=True)


if __name__ == "__main__":
    main()
