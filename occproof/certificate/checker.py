"""Replay an occproof certificate: python -I -S checker.py [--complete] FILE

This file and those beside it need only Python's standard library. They rebuild every equation from
the certificate's model, and take from it only witnesses: where to split the region, solutions, and
evidence for signs. They check each, and never search. The exit status is 0 for valid, 1 for
rejected, 2 for unreadable, and with --complete, 3 unless every claim's verdict is established.

Read them in this order: rules, polynomials, formulas, cases, signs, leaf; powers, values, graphs,
occupancies, models; chains, trajectories, moments, matrices, trials, terms; syntax, calculus,
bounds, optima, claims. Then, for theorems on every MDP: sums,
steps, symbols, relations, translation, theorems, instances. `format1` is only for
certificates of that format.
"""

from __future__ import annotations

import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

if not __package__:  # Run as a script, it makes a package of its own folder.
    __package__ = "checker"
    sys.modules[__package__] = ModuleType(__package__)
    sys.modules[__package__].__path__ = [str(Path(__file__).resolve().parent)]

from .cases import Case, leaves, region
from .claims import Evaluator, as_tree
from .format1 import Equalities
from .formulas import polynomial
from .instances import instance
from .leaf import Leaf
from .models import FIRST
from .polynomials import symbol
from .rules import BUDGET, Rejected, budget, require
from .signs import proved
from .syntax import parse, shown
from .theorems import prove

FORMAT = 2
LARGEST_FILE = 256 * 2**20

ALLOWED = {"proved": ("excluded", "true"), "undefined": ("excluded", "true", "undefined")}
"""What a claim with this verdict may come to on a case. A refuted one needs no cases."""
AT_POINT = {"proved": "true", "refuted": "false", "undefined": "undefined"}


def replayed(
    certificate: Any, case: Case, tree: Any, policy: str = "", claim: str | None = None
) -> Generator[str, None, str]:
    """Yield what a tree establishes of a policy, or of a claim of format 1.

    Return "whole", "assuming", "part" or "none": how much.
    """
    extents = set()
    for own, leaf in leaves(case, tree):
        yield f"  Where {' and '.join(own.words)}:" if own.words else "  Everywhere:"
        if "not covered" in leaf:
            yield f"    NOTHING is established ({leaf['not covered']})"
            extents.add("none")
            continue
        replay = Equalities(
            certificate["mdp"], certificate["policies"], Leaf(own, leaf["witnesses"])
        )
        with budget(BUDGET if certificate["format"] > 1 else math.inf):
            lines = [*replay.tables(policy, leaf)] if claim is None else replay.claim(claim)
        yield from (f"    {line}" for line in lines)
        replay.leaf.finish()
        z, j = replay.fresh("z"), replay.fresh("j")
        for meaning, name in replay.symbols.items():
            yield f"    {name}_{j} is the coefficient of {z}^{j} in {meaning}"
        yield from (f"    ASSUMING that {words}" for words in replay.assumed)
        extents.add("assuming" if replay.assumed else "whole")
    if extents <= {"none"}:
        return "none"
    return "part" if "none" in extents else "assuming" if "assuming" in extents else "whole"


def point(certificate: Any, at: dict[str, str]) -> Case:
    """Return the case that is one point, which must lie in the region."""
    kinds = certificate["parameters"]
    require(at.keys() == kinds.keys(), "point", "it does not give each parameter one value")
    case = Case({name: polynomial(text, {}) for name, text in at.items()}, {}, frozenset())
    integers = (case.values[name] for name, kind in kinds.items() if kind == "integer")
    require(all(map(case.is_whole, integers)), "point", "an integer parameter is no integer")
    plain = Evaluator(certificate, Leaf(case, []))
    with budget(BUDGET):
        is_inside = all(plain.truth(parse(x)) for x in certificate["region"])
    require(is_inside, "point", "it lies outside the region")
    return case


def require_empty(case: Case, node: Any) -> None:
    poly = polynomial(node["of"], {x: symbol(x) for x in case.box})
    require(
        not case.signs(poly) & proved(case, poly, node["evidence"]),
        "empty",
        "a case is not shown to be",
    )


def at_point(certificate: Any, claim: Any, found: Any) -> tuple[Any, Case, Any]:
    """Return what to evaluate: a claim at a point, in the instance that fills in what is free."""
    case = point(certificate, found["at"])
    if "instance" not in found:
        return certificate, case, claim
    written, case, ranges = instance(certificate, case, found["instance"])
    that = "0 == 0" if claim["verdict"] == "proved" else claim["that"]  # Its cases prove it.
    return written, case, {"that": that, "assume": [*ranges, *claim["assume"]]}


def established(certificate: Any, claim: Any, earlier: Sequence[Any] = ()) -> Iterator[str]:
    """Check a claim's verdict, and yield how. Each has a point, so that none holds of nothing."""
    verdict, found = claim["verdict"], claim["point"]
    written, case, stated = at_point(certificate, claim, found)
    outcome = Evaluator(written, leaf := Leaf(case, found["witnesses"])).outcome(stated)
    require(outcome == AT_POINT[verdict], "point", f"the claim is {outcome} there")
    leaf.finish()
    where = ", ".join(f"{name} = {case.values[name]}" for name in found["at"])
    words = f"  It is {outcome}" + (" in a written instance" if "instance" in found else "")
    yield words + (f" at {where}." if where else ".")
    if verdict == "refuted" or not (where or "instance" in found):
        return
    count = 0
    for case, node in leaves(region(certificate, []), claim["cases"]):
        if "empty" in node:
            require_empty(case, node["empty"])
            continue
        leaf, count = Leaf(case, node["witnesses"]), count + 1
        if "by" in claim:
            prove(certificate, leaf, claim, [x for x in earlier if x["verdict"] == "proved"])
        else:
            outcome = Evaluator(certificate, leaf).outcome(claim)
            require(outcome in ALLOWED[verdict], "claim", f"it is {outcome} on one of its cases")
        leaf.finish()
    words = "It is true wherever it is defined" if verdict == "undefined" else "It is true"
    yield f"  {words}, all over the region: {count} case(s)."


def setting(certificate: Any) -> Iterator[str]:
    """Yield the conditions and abbreviations that the claims are read under."""
    yield from (f"Throughout, {shown(parse(x))}" for x in certificate["assume"])
    names = [*certificate["define"], *certificate["functions"]]
    require(all(parse(x) == ("#name", x) for x in names), "format", "an operator is redefined")
    for name, entries in certificate["functions"].items():
        is_single = len({(*labels,) for labels, _ in entries}) == len(entries)
        require(is_single, "format", f"{name} has an entry twice")
        for labels, parameter in entries:
            yield f"{shown((name, *map(as_tree, labels)))} stands for {parameter}"
    for name, formula in certificate.get("utilities", {}).items():
        yield f"The utility {name} is {shown(parse(formula))}"
    for name, forms in certificate["define"].items():
        require(name not in certificate["parameters"], "format", f"{name} has two meanings")
        for own in forms:
            head = f"{name}({', '.join(own['arguments'])})" if own["arguments"] else name
            yield f"{head} stands for {shown(parse(own['body']))}"
    for name, mdp in [(FIRST, certificate["mdp"] or {}), *certificate["variants"].items()]:
        if mdp.get("any"):
            ending = ", and its free moves never end it" if mdp["ending"] is False else ""
            title = f"The variant {name}" if name else "The MDP"
            yield f"{title} has any {', '.join(mdp['any'])}{ending}"
        for own in mdp.get("functions", ()):
            kind = "integer" if own["integer"] else "real"
            ranges = "".join(f", with {shown(parse(x))}" for x in own["range"])
            yield f"{own['name']}({', '.join(own['of'])}) is any {kind} function{ranges}"
    for name, policy in certificate["policies"].items():
        if "name" in policy:
            same = "" if policy["name"] == name else f", the same as {policy['name']}"
            smooth = f", smooth in {policy['smooth_in']}" if "smooth_in" in policy else ""
            yield f"{name} is any {policy['any']} policy{smooth}{same}"


def omitted_claims(certificate: Any) -> list[str]:
    """Return the names of the claims that are left out. In format 1, only a name tells its kind."""
    entries = certificate["not covered"]
    if certificate["format"] == 1:
        return [x["name"] for x in entries if not x["name"].startswith("the policy ")]
    return [x["name"] for x in entries if x["kind"] != "policy"]


def tally(noun: str, extents: Counter[str]) -> str:
    """Say how many statements are established all over their region, and what of the others."""
    others = {"assuming": "only under assumptions", "part": "only in part"}
    notes = [f"{extents[key]} more {words}" for key, words in others.items() if extents[key]]
    return f"{noun} established: {extents['whole']}" + (f" ({', '.join(notes)})" if notes else "")


def check(
    certificate: Any, on_progress: Callable[[float], None] = lambda _: None
) -> Generator[str, None, bool]:
    """Yield what is established, and last a tally; or raise `Rejected`.

    Return whether every claim is established.
    """
    version = certificate["format"]
    require(version in (1, FORMAT), "format", f"this checker reads formats 1 and {FORMAT} only")
    kinds = ", ".join(f"{name} {kind}" for name, kind in certificate["parameters"].items())
    yield "These hold for the MDP and the policies that the certificate states."
    yield f"Parameters: {kinds or 'none'}. Region: {', '.join(certificate['region']) or 'all'}."
    yield from setting(certificate) if version > 1 else ()
    policies, claims = Counter[str](), Counter[str]()
    total = len(certificate["occupancies"]) + len(certificate["claims"])
    for name, tree in certificate["occupancies"].items():
        yield f"Policy {name}"
        extent = yield from replayed(certificate, region(certificate, []), tree, policy=name)
        policies[extent] += 1
        on_progress(policies.total() / total)
    for k, claim in enumerate(certificate["claims"]):
        texts = [claim["that"], *claim["assume"]]
        if version == 1:
            yield f"Claim {', if '.join(texts)}"
            case = region(certificate, claim["assume"])
            extent = yield from replayed(certificate, case, claim["cases"], claim=claim["that"])
        else:
            yield f"Claim {', if '.join(shown(parse(x)) for x in texts)}: {claim['verdict']}"
            yield from established(certificate, claim, certificate["claims"][:k])
            extent = "whole"
        claims[extent] += 1
        on_progress((policies.total() + claims.total()) / total)
    for item in certificate["not covered"]:
        yield f"NOT covered: {item['name']} ({item['reason']})"
    left_out = len(certificate["not covered"]) + policies["none"] + claims["none"]
    yield (
        f"The certificate is valid. {tally('Claims', claims)}. {tally('Policies', policies)}. "
        f"Left out: {left_out}."
    )
    return not omitted_claims(certificate) and claims.keys() <= {"whole"}


@contextmanager
def unlimited_digits() -> Iterator[None]:
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(limit)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "format", "an object has a key twice")
    return dict(pairs)


def read(path: str) -> Any:
    with Path(path).open("rb") as file:
        data = file.read(LARGEST_FILE + 1)
    require(len(data) <= LARGEST_FILE, "size", f"the file is past {LARGEST_FILE >> 20} MB")
    return json.loads(data, object_pairs_hook=without_repeats)


def verify(
    path: str,
    on_progress: Callable[[float], None] = lambda _: None,
    *,
    complete: bool = False,
    about: Callable[[Any], None] = lambda _: None,
) -> tuple[int, list[str]]:
    """Return the exit status, and the lines to print. `about` may reject the certificate too."""
    status, lines = 0, list[str]()

    def report(certificate: Any) -> Iterator[str]:
        nonlocal status
        about(certificate)
        if not (yield from check(certificate, on_progress)) and complete:
            status = 3
            yield "It is not complete: some claim's verdict is not established."

    try:
        with unlimited_digits():
            lines = [*report(read(path))]
    except Rejected as error:
        status, lines = 1, [f"{path}: REJECTED by the rule {error.args[0]}."]
    except OSError as error:
        status, lines = 2, [f"{path}: cannot be read: {error.strerror}."]
    except Exception as error:  # Any part of the file may be missing, or of the wrong type.
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        status, lines = 2, [f"{path}: not a well-formed certificate: {cause[:200]}."]
    return status, ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in x) for x in lines]


if __name__ == "__main__":
    files = [x for x in sys.argv[1:] if x != "--complete"]
    code, printed = 2, ["usage: checker.py [--complete] FILE"]
    if len(files) == 1:
        code, printed = verify(files[0], complete="--complete" in sys.argv)
    (sys.stderr if code in (1, 2) else sys.stdout).buffer.write("\n".join([*printed, ""]).encode())
    sys.exit(code)
