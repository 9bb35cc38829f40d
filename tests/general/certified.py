"""Whatever the certificate's checker accepts of a general setting must hold on written MDPs.

`python tests/general/certified.py SEED CLAIMS` runs one longer batch.
"""

import copy
import sys
from collections import Counter
from random import Random
from unittest import mock

import soundness

from occproof import limits
from occproof.certificate import theorems
from occproof.certificate.cases import leaves, region
from occproof.certificate.finding import build
from occproof.certificate.leaf import Leaf
from occproof.certificate.rules import Rejected
from occproof.errors import InputError, Undecided
from occproof.formats.claims import read_claim


def is_accepted(model, entry, cases):
    try:
        for case, node in leaves(region(model, []), cases):
            if "empty" not in node:
                theorems.prove(model, Leaf(case, node["witnesses"]), entry, [])
    except (Rejected, LookupError, ValueError, TypeError):
        return False
    return True


def proof_of(setting, model, claim, lines):
    try:
        with mock.patch.object(limits, "PROOF_LINES", lines):
            return build.by_relations(setting.problem, claim, model)
    except Undecided:
        return None


def _lists(x):
    if isinstance(x, list) and x:
        yield x
    for part in x.values() if isinstance(x, dict) else x if isinstance(x, list) else ():
        yield from _lists(part)


def edited(random, cases):
    """Return a proof with one entry of one list dropped, repeated, negated or replaced."""
    lists = [*_lists(cases := copy.deepcopy(cases))]
    own = random.choice(lists)
    x = own[k := random.randrange(len(own))]
    others = [[], [x, x], [random.choice(random.choice(lists))]]
    own[k : k + 1] = copy.deepcopy(random.choice(others + [[f"-({x})"]] * isinstance(x, str)))
    return cases


def batch(seed, claims, lines=400, edits=8, **given):
    """Certify some claims, and replay each proof for edited claims. Return counts and faults."""
    random = Random(seed)
    setting, tally, faults = soundness.Setting(seed, **given), Counter(), []
    model = build.statement(setting.problem)[0]

    def read(that, assume):
        table = {"that": that, "assume": [*assume]}
        try:  # In an instance, w and beta are constants, by which nothing can be differentiated.
            is_fit = "diff" not in str(table) or not any(
                f", {x})" in str(table) for x in ("w", "beta")
            )
            return table, is_fit and read_claim(table, setting.problem)
        except InputError:
            return table, None

    def confirm(table):
        if found := soundness.failure(setting, table, Counter()):
            faults.append(f"batch {seed}: {table} is accepted, but is {found}")

    while tally["claims"] < claims and not faults:
        table, claim = read(*(drawn := soundness.some_claim(random)))
        if not claim:
            continue
        tally["claims"] += 1
        if not (proof := proof_of(setting, model, claim, lines)):
            continue
        tally["certified"] += 1
        assert is_accepted(model, build.stated(claim) | proof, proof["cases"]), table
        confirm(table)
        for k in range(edits):
            other, claim = read(*soundness.mutated(random, *drawn))
            if claim and other != table:
                cases = edited(random, proof["cases"]) if k % 2 else proof["cases"]
                accepted = is_accepted(model, build.stated(claim) | proof, cases)
                tally["edits accepted" if accepted else "edits rejected"] += 1
                if accepted:
                    confirm(other)
    return tally, faults


if __name__ == "__main__":
    seed = sys.argv[1]
    made = Random(seed).choice([None] * 12 + soundness.MADE[:7])
    print(*batch(seed, int(sys.argv[2]), written=seed.startswith("written"), made=made))  # noqa: T201
