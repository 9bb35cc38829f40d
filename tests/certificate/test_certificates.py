"""The checker accepts what is true, and rejects each kind of fault for its own reason."""

import ast
import copy
import json
import subprocess
import sys
from fractions import Fraction
from functools import cache

import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from strategies import cases

from occproof.api.case import from_text
from occproof.certificate import checker
from occproof.formats.case import build
from occproof.formats.export import as_toml

FORMAT_1 = ROOT / "tests/certificate/format1"


@cache
def good():
    """A certificate of format 1, on an MDP whose policies have phases of length n."""
    return json.loads((FORMAT_1 / "phases.json").read_text("utf-8"))


def leaf(certificate, policy, *keys):
    node = certificate["occupancies"][policy]
    for key in keys:
        node = node[key]
    return node


def discounted(certificate, policy):
    return leaf(certificate, policy, ">")


def coin_leaves(certificate):
    """Return the leaves with no discount, for 0 < p < 1 and for p = 1."""
    node = leaf(certificate, "coin", "==", ">")
    return node[">"], node["=="]


def test_it_replays_on_a_bare_python(tmp_path):
    (path := tmp_path / "proof.json").write_text(json.dumps(good()))
    done = subprocess.run(
        [sys.executable, "-I", "-S", checker.__file__, path],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "mu(s, a) = n" in done.stdout
    assert "NOT covered: A bound" in done.stdout
    assert "NOTHING" not in done.stdout
    assert "ASSUMING" not in done.stdout


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("occproof/certificate/*.py")), ids=lambda x: x.stem
)
def test_the_checker_imports_only_the_standard_library_and_its_own_files(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    imports = [x for x in nodes if isinstance(x, ast.ImportFrom)]
    names = [x.module for x in imports if not x.level]
    names += [alias.name for x in nodes if isinstance(x, ast.Import) for alias in x.names]
    assert {name.split(".")[0] for name in names} <= sys.stdlib_module_names
    assert all(x.level == 1 and path.with_stem(x.module).is_file() for x in imports if x.level)


def test_format_1_is_about_its_case(cli):
    case = ROOT / "cases/occupancy-measures/loop-then-stop.toml"
    assert cli("verify", FORMAT_1 / "loop-then-stop.json", "--case", case).returncode == 0
    assert cli("verify", FORMAT_1 / "phases.json", "--case", case).returncode == 1


def scaled_by_p(certificate):
    solution = discounted(certificate, "coin")["witnesses"][0]
    solution["denominator"] = f"p*({solution['denominator']})"
    solution["numerators"] = [f"p*({x})" for x in solution["numerators"]]


def finite_in_a_closed_class(certificate):
    coin_leaves(certificate)[1]["witnesses"][0].update(closed=[], denominator="1", numerators=["5"])


def unsplit(certificate):
    certificate["occupancies"]["coin"] = discounted(certificate, "coin")


def one_stride(certificate):
    node = leaf(certificate, "turns", "==")
    certificate["occupancies"]["turns"]["=="] = {
        "witnesses": [
            {"kind": "series", "head": 0, "stride": 1, "modulus": ["-1", "0"], "roots": []}
        ],
        "occupancy": {},
    }
    assert "residue of" in node


FAULTS = [
    ("format", lambda c: c.update(format=3)),
    ("region", lambda c: c["region"].append("p")),
    ("region", lambda c: c["region"].extend(["p == 1", "p == 1/2"])),
    ("region", lambda c: c["parameters"].update({"p + g": "real"})),
    ("formula", lambda c: c["mdp"].update(discount="exp(g)")),
    ("size", lambda c: c["mdp"].update(discount="g^1000000")),
    ("size", lambda c: c["mdp"].update(discount="((9^5000)^5000)^5000")),
    ("model", lambda c: c["policies"]["coin"]["play"]["s"].update(a="2*p")),
    ("cases", lambda c: c["occupancies"]["coin"].pop("==")),
    ("sign", unsplit),
    ("witness", lambda c: discounted(c, "pi")["witnesses"].pop()),
    ("solution", lambda c: discounted(c, "coin")["witnesses"][0].update(numerators=["2"])),
    ("denominator", scaled_by_p),
    (
        "denominator",
        lambda c: discounted(c, "coin")["witnesses"][0].update(denominator="0", numerators=["0"]),
    ),
    ("denominator", lambda c: c["claims"][0].update(that="mu(pi, s, c) == g^n*p/p")),
    ("closed class", lambda c: coin_leaves(c)[0]["witnesses"][0].update(closed=[0])),
    ("transience", finite_in_a_closed_class),
    ("series", lambda c: discounted(c, "pi")["witnesses"][0].update(modulus=["-1/2"], roots=[])),
    ("series", one_stride),
    ("occupancy", lambda c: discounted(c, "coin")["occupancy"]["s"].update(a="1")),
    ("markov", lambda c: discounted(c, "coin")["markov"]["s"].update(a="1/2")),
    ("claim", lambda c: c["claims"][0].update(that="mu(pi, s, c) == g^(n + 1)")),
    ("scope", lambda c: c["claims"][0].update(that="mu(pi, s, c) == g^n or 1 == 1")),
]


@pytest.mark.parametrize(("rule", "spoil"), FAULTS, ids=[rule for rule, _ in FAULTS])
def test_each_rule_rejects_its_fault(rule, spoil):
    spoil(certificate := copy.deepcopy(good()))
    with pytest.raises(checker.Rejected, match=f"^\\(?'?{rule}: "):
        list(checker.check(certificate))


def test_a_key_cannot_be_overridden_out_of_sight(saved):
    words = json.dumps(good()).replace('"discount":', '"discount": "0", "discount":')
    status, [line] = checker.verify(str(saved(words, "proof.json")))
    assert (status, "a key twice" in line) == (1, True)


def places(node, path=()):
    """Yield the path to each formula or number."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))
    elif not {"distance", "kind", "roots", "quotient"} & set(path):  # These have other good values.
        yield path


@given(st.data())
def test_an_altered_proof_is_never_valid(tmp_path, data):
    certificate = copy.deepcopy(good())
    *path, last = data.draw(
        st.sampled_from([p for p in places(certificate["occupancies"]) if "sign of" not in p])
    )
    node = leaf(certificate, *path)
    changes = [f"({node[last]}) + 1", f"({node[last]} + 2)/p", None, []]
    node[last] = data.draw(
        st.sampled_from(changes if isinstance(node[last], str) else [node[last] + 7, None])
    )
    (file := tmp_path / "proof.json").write_text(json.dumps(certificate))
    assert checker.verify(str(file))[0] in (1, 2)


@pytest.mark.parametrize("words", ["", "[1", "[]", "null", '{"format": 1}', "[" * 10**5, "\udcff"])
def test_a_malformed_file_gets_a_message(words, saved):
    status, [line] = checker.verify(str(saved(words.encode(errors="surrogateescape"))))
    assert (status, "not a well-formed certificate" in line) == (2, True)


def test_the_command_reports_a_malformed_file(saved, cli):
    done = cli("verify", saved("[1", "proof.json"))
    assert done.returncode == 2
    assert "not a well-formed certificate" in done.stderr


@given(cases(["0", "1/2", "1"]))
def test_certified_occupancies_against_the_oracle(data):
    certificate = from_text(as_toml(data, build(data), {})).certify()
    list(checker.check(certificate))
    oracle, table = Oracle(data), certificate["occupancies"]["pi"]["occupancy"]
    visits = oracle.undiscounted("pi")[0] if oracle.discount == 1 else oracle.unrolled("pi", 24)[0]
    for (s, a), x in visits.items():
        found = table.get(s, {}).get(a, "0")
        assert float("inf" if found == "oo" else Fraction(found)) == pytest.approx(
            float(x), abs=1e-5
        )


@given(cases(["gamma", "1"], symbolic=True, most_states=2))
def test_symbolic_certificates_replay(data):
    certificate = from_text(as_toml(data, build(data), {})).certify()
    lines = list(checker.check(certificate))
    assert not [
        line for line in lines if "NOTHING" in line or "ASSUMING" in line or "NOT covered" in line
    ]


@pytest.mark.parametrize("name", ["loop-then-stop", "no-discount", "two-loops", "zero-discount"])
def test_the_bundled_cases_certify(name, cli, tmp_path):
    path = tmp_path / "proof.json"
    assert (
        cli("certify", ROOT / f"cases/occupancy-measures/{name}.toml", "-o", path).returncode == 0
    )
    status, lines = checker.verify(str(path))
    assert status == 0
    assert not [line for line in lines if "NOTHING" in line or "covered: the policy" in line]


def test_the_bound_names_of_a_series_are_no_parameter_s(saved):
    case = """
    parameters = { t = "(0, 1)", z = "(0, 1)", j = "integer >= 1" }
    policies.pi.phases = [{ steps = "j", play = "wait" }, { play = "go" }]
    [mdp]
    discount = "t"
    start = "s"
    transitions.s = { wait = { s = "z", end = "1 - z" }, go = "end" }
    """
    proof = saved(json.dumps(from_text(case).certify()), "proof.json")
    assert (
        "c1_j' is the coefficient of z'^j' in the sum of ((t) z')^t' over t' < j, "
        "modulo (-z) z'^0 + (1) z'^1"
    ) in map(str.strip, checker.verify(str(proof))[1])
