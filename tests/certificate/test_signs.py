"""Evidence for signs is found, and whatever evidence is accepted is right."""

import copy
import json
import math
import random
import re
from fractions import Fraction
from itertools import product

import pytest

from occproof.certificate.cases import SIGNS, region, signs_on_box
from occproof.certificate.finding.evidence import emptiness, evidence, split
from occproof.certificate.formulas import polynomial
from occproof.certificate.polynomials import Poly, symbol
from occproof.certificate.rules import Rejected
from occproof.certificate.signs import proved

SQUARE = "0 <= x <= 1, 0 <= y <= 1"
MANY = "abcdefghijklmn"

TRUE = [
    ("0 < x < 1", "(3*x - 1)^2 * (2 - x)", ">="),
    ("0 < x < 1", "x^2 - x + 1/3", ">"),
    ("x^2 >= 2, x > 0", "x^3 - 5/2", ">"),
    ("x^2 == 2, x > 0", "x - 7/5", ">"),
    ("x > 0, y > 0", "x^2 - x*y + y^2", ">"),
    (SQUARE, "(x - y)^2 + (x - 1/2)^4 + 1/20", ">"),
    ("x^2 + y^2 <= 1", "3/2 - x - y", ">"),
    ("x^2 + y^2 == 1", "1 - 2*x*y", ">="),
    ("x^2 + y^2 == 1", "x^4 + x^2*y^2 + y^2 - 1", "=="),
    ("x^2 <= 0", "x*y", "=="),
    ("x*y == 1, x > 0", "x + y - 2", ">="),
    ("x >= 0, y >= 0, x + y <= 1", "1 - x^3 - y^3 - 3*x*y", ">="),
    ("x >= 0, y >= 0, z >= 0", "x*(x - y)*(x - z) + y*(y - x)*(y - z) + z*(z - x)*(z - y)", ">="),
    ("0 <= x <= y, 0 <= z <= 1", "y - x*z", ">="),
    ("x*(y^2 + z^2 + 1) > 0", "x", ">"),
    ("0 <= K < N", "N - K - 1", ">="),
    ("K != 7", "2*K - 2*N - 1", "!="),
    (SQUARE, "1/27 - x*y*(1 - x - y)", ">="),
    (SQUARE, "1/27 - x*(1 - x)^2*y*(1 - y)", ">="),
    ("N != 7", "N^2 - N", ">="),
]
"""A region, a polynomial, and how it is related to 0. A capital is an integer."""

FALSE = [
    ("0 <= x <= 1", "x^2 - x + 1/4", ">"),
    ("x^2 == 2", "x - 7/5", ">"),
    ("x^2 + y^2 <= 1", "1414/1000 - x - y", ">"),
    ("0 <= k < n", "n - k - 1", ">="),
    (SQUARE, "x^2 - x*y + y^2", ">"),
]


def posed(conditions, text):
    names = sorted(set(re.findall("[a-zA-Z]", conditions + text)))
    kinds = {x: "integer" if x.isupper() else "real" for x in names}
    case = region({"parameters": kinds, "region": conditions.split(", ")}, [])
    return case, polynomial(text, case.values)


def found(case, poly, relation):
    return json.loads(json.dumps(evidence(case, poly, [SIGNS[relation]])))


def sign_at(poly, point):
    x = sum(c * math.prod(point[name] for name in monomial) for monomial, c in poly.items())
    return (x > 0) - (x < 0)


def signs_on_grid(case, poly):
    grid = [*map(Fraction, ("-1", "0", "1/3", "1/2", "3/5", "4/5", "1", "3/2", "2"))]
    axes = [range(-1, 4) if x in case.integers else grid for x in case.box]
    points = (dict(zip(case.box, values, strict=True)) for values in product(*axes))
    met = (x for x in points if all(sign_at(fact, x) in signs for fact, signs in case.facts))
    return {sign_at(poly, x) for x in met}


@pytest.mark.parametrize(
    ("conditions", "text", "relation"),
    [
        *TRUE,
        (", ".join(f"0 <= {x} <= 1" for x in MANY), f"2 - {'*'.join(MANY)}", ">"),
        (" <= ".join(MANY), "n - a", ">="),
    ],
)
def test_evidence_is_found(conditions, text, relation):
    case, poly = posed(conditions, text)
    assert proved(case, poly, found(case, poly, relation)) <= SIGNS[relation]


@pytest.mark.parametrize(("conditions", "text", "relation"), FALSE)
def test_what_is_false_has_none(conditions, text, relation):
    assert found(*posed(conditions, text), relation) is None


def test_a_case_is_shown_empty_only_if_it_is():
    case, _ = posed("x^2 + y^2 <= 1, x*y > 1/2", "0")
    assert proved(case, Poly(), emptiness(case)["evidence"]) == set()
    assert emptiness(posed("x^2 + y^2 <= 1, x*y >= 1/2", "0")[0]) is None


def test_a_split_leaves_an_irrational_root_with_one_side():
    case, poly = posed("0 < x < 1", "(1 + x) * (2*x^2 - 1)")
    wanted = {"sign of": "-1 + 2*x^2", "into": ["<=", ">"]}
    assert split(case, poly, [SIGNS[">"], SIGNS["<="]]) == wanted


def nested(depth):
    return {"of": "x", "evidence": nested(depth - 1)} if depth else None


FAULTS = [
    ("sign", {"by": "inspection"}),
    ("sign", {"times": [["x", -1, None]], "sum": []}),
    ("identity", {"times": [], "sum": [[["x", 2, None]]]}),
    ("cases", {"sign of": "x - y", "branches": {"<": None, ">": None}}),
    ("vary", {"vary": "x", "between": [["x^2", None, None]], "then": None}),
    ("vary", {"vary": "x", "between": [["x*y", None, None]], "then": None}),
    ("vary", {"vary": "x", "between": [["x", None, None], ["y - x", None, None]], "then": None}),
    ("sturm", {"sturm": ["y"], "points": ["-1", "1/2", "2"]}),
    ("sturm", {"sturm": [], "points": ["-1", "0", "2"]}),
    ("sturm", {"sturm": [], "points": ["-1", "2"]}),
    ("sturm", {"sturm": [], "points": ["-1", "1/2"]}),
    ("size", {"sturm": ["x^500 + 1"], "points": ["-1", "1/2", "2"]}),
    ("size", nested(200)),
    ("size", {"of": "x^5000 * y^5000 - 1", "evidence": None}),
    ("size", {"times": [["1 + 7^5000*x + y", 5000, None]], "sum": []}),
]


@pytest.mark.parametrize(("rule", "fault"), FAULTS, ids=[rule for rule, _ in FAULTS])
def test_each_rule_rejects_its_fault(rule, fault):
    with pytest.raises(Rejected, match=f"^{rule}:"):
        proved(*posed(SQUARE, "x^2 - x"), fault)


def edited(tree, source):
    """Change one word or number of some evidence, or drop one part."""
    tree, places = copy.deepcopy(tree), []

    def walk(node):
        for key in range(len(node)) if isinstance(node, list) else node:
            places.append((node, key))
            if isinstance(node[key], list | dict):
                walk(node[key])

    walk(tree)
    node, key = source.choice(places)
    if isinstance(node[key], str):
        node[key] = source.choice(["-({})", "{} + 1/2", "{} - 1", "2*({})", "0"]).format(node[key])
    elif isinstance(node[key], int):
        node[key] += source.choice([-1, 1])
    elif key in SIGNS:
        node[source.choice([*SIGNS])] = node.pop(key)
    elif source.random() < 0.5:
        del node[key]
    else:
        node[key] = None
    return tree


@pytest.mark.parametrize(("conditions", "text", "relation"), TRUE)
def test_edited_evidence_is_right_if_it_is_accepted(conditions, text, relation):
    source, accepted = random.Random(text), 0
    good = found(*posed(conditions, text), relation)
    loosened = re.sub("([<>]) ", r"\1= ", conditions.lower())
    for own in [(conditions, text), (conditions, f"{text} - 1/4"), (loosened, text.lower())]:
        case, poly = posed(*own)
        signs = signs_on_grid(case, poly)
        for tree in [good, *(edited(good, source) for _ in range(12))]:
            try:
                shown = proved(case, poly, tree)
            except (Rejected, LookupError, TypeError, ValueError):
                continue
            assert signs <= shown, tree
            accepted += 1
    assert accepted


def drawn(source, names, terms=3):
    monomials = (sorted(source.choices(names, k=source.randint(0, 2))) for _ in range(terms))
    return Poly.of((tuple(m), Fraction(source.choice([-2, -1, 1, 2]), 2)) for m in monomials)


@pytest.mark.parametrize("seed", range(4))
def test_a_change_of_parameter_keeps_each_sign(seed):
    source, accepted = random.Random(seed), 0
    for _ in range(40):
        slopes = source.choices(["1", "(1 + y)"], k=2)
        low, high = (f"{slope}*x - ({drawn(source, 'y', 2)})" for slope in slopes)
        first, second = source.choice([">", ">="]), source.choice(["<", "<="])
        try:
            case, _ = posed(f"0 <= y <= 1, {low} {first} 0, {high} {second} 0", "x")
            sides = [[low, None, None], [f"-({high})", None, None]][: source.randint(1, 2)]
            poly = source.choice([drawn(source, "xy"), polynomial(low, case.values)])
            shown = proved(case, poly, {"vary": "x", "between": sides, "then": None})
        except Rejected:
            continue
        assert signs_on_grid(case, poly) <= shown
        accepted += 1
    assert accepted


def test_the_quick_way_on_a_box_has_each_sign():
    source, names, decided = random.Random(0), "abcdef", 0
    for _ in range(40):
        ends = [[None, (Fraction(k), True), (Fraction(k), False)] for k in (0, 1)]
        box = {x: tuple(map(source.choice, ends)) for x in names}
        sizes = [symbol(x) if box[x][0] else symbol(x) * symbol(x) for x in names]
        poly = sizes[0] * sizes[1] + sizes[2] * sizes[3] + sizes[4] * sizes[5]
        can_vanish = [not box[x][0] or box[x][0][1] for x in names]
        is_zero = all(can_vanish[i] or can_vanish[i + 1] for i in (0, 2, 4))
        shown = signs_on_box(poly, box, is_quick=True)
        assert shown >= ({0, 1} if is_zero else {1})
        decided += shown == {1}
    assert decided


def test_products_and_quotients_agree_with_values():
    source, point = random.Random(0), {"x": Fraction(2, 7), "y": Fraction(-11, 5), "z": 13}

    def value(poly):
        return sum(c * math.prod(map(point.get, monomial)) for monomial, c in poly.items())

    for _ in range(200):
        first, second = drawn(source, "xyz", 5), drawn(source, "xyz", 4)
        assert value(first * second) == value(first) * value(second)
        if second.names():
            assert (first * second).over(second) == first
            assert (first * second + polynomial("1", {})).over(second) is None
