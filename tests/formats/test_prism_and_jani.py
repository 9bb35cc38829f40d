"""Local variables, the start, and `until` in models that Storm builds. Values are by hand."""

import copy
import json
from importlib.util import find_spec

import pytest

import occproof as op

pytestmark = pytest.mark.skipif(not find_spec("stormpy"), reason="stormpy is not installed")


def bounded(name, high, start=0):
    kind = {"kind": "bounded", "base": "int", "lower-bound": 0, "upper-bound": high}
    return {"name": name, "type": kind, "initial-value": start}


def of(left, operator, right):
    return {"op": operator, "left": left, "right": right}


def flipper(name="A"):
    """Tries until it succeeds, with the chance 1/4, and then adds 1 to `done`."""
    success = [{"ref": "x", "value": 1}, {"ref": "done", "value": of("done", "+", 1)}]
    edge = {
        "location": "l",
        "guard": {"exp": of("x", "=", 0)},
        "destinations": [
            {"location": "l", "probability": {"exp": 0.25}, "assignments": success},
            {"location": "l", "probability": {"exp": 0.75}},
        ],
    }
    return {
        "name": name,
        "variables": [bounded("x", 1)],
        "locations": [{"name": "l"}],
        "initial-locations": ["l"],
        "edges": [edge],
    }


@pytest.fixture
def jani(saved):
    def load(automata, system, variables=(), replace=("", ""), **keys):
        model = {
            "jani-version": 1,
            "name": "m",
            "type": "dtmc",
            "features": ["arrays"],
            "variables": [bounded("done", 3), *variables],
            "automata": automata,
            "system": {"elements": [{"automaton": name} for name in system]},
        }
        path = saved(json.dumps(model).replace(*replace), "m.jani")
        return op.MDP.from_source(**{"discount": 1, "jani": path, **keys})

    return load


@pytest.fixture
def prism(saved):
    def load(words, **keys):
        return op.MDP.from_source(**{"discount": 1, "prism": saved(words, "m.prism"), **keys})

    return load


def holds(mdp, claim):
    return str(op.Case(mdp).eval(claim)) == "true"


@pytest.mark.parametrize(
    ("names", "system", "first"),
    [
        ("A", "A", "A_x=0,done=0"),
        ("AB", "AB", "A_x=0,B_x=0,done=0"),
        ("AB", "A", "A_x=0,done=0"),
        ("A", "AAA", "A_1_x=0,A_2_x=0,A_3_x=0,done=0"),
        (["A", "A_1"], ["A", "A_1", "A"], "A_1__x=0,A_1_x=0,A_2_x=0,done=0"),
    ],
)
def test_each_instance_has_its_own_local_variables(jani, names, system, first):
    mdp = jani([*map(flipper, names)], system, until=f"done={len(system)}")
    assert holds(mdp, f"mu(uniform) == {4 * len(system)} and mu(uniform, '{first}') == 4")


def test_until_names_a_local_variable(jani):
    # The second succeeds first, in 4 steps, or else second, in 8.
    assert holds(jani([flipper()], "AA", until="A_2_x=1"), "mu(uniform) == 6")


def test_instances_keep_long_decimals(jani):
    automaton = flipper()
    automaton["edges"][0]["destinations"][1]["probability"]["exp"] = of(1, "-", 0.25)
    long = "0.25000000000000000000001"
    mdp = jani([automaton], "AA", replace=("0.25", long), until="done=2")
    assert holds(mdp, f"mu(uniform) == 2/{long}")


def test_a_guard_on_a_local_variable_is_checked(jani):
    automaton = flipper()
    automaton["variables"].append(bounded("y", 3, 3))
    automaton["edges"][0]["guard"]["exp"] = of(of("y", "*", 0.1), "≤", 0.3)
    assert holds(jani([automaton], "A", until="done=1"), "mu(uniform) == 4")  # y is a constant.
    automaton["edges"][0]["destinations"][0]["assignments"].append({"ref": "y", "value": 0})
    with pytest.raises(op.InputError, match="may be wrong at y=3"):
        jani([automaton], "A", until="done=1")


def array(values):
    kind = {"kind": "array", "base": bounded("", 1)["type"]}
    return {"name": "a", "type": kind, "initial-value": values}


def test_local_arrays_and_transient_variables(jani):
    automaton, entry = flipper(), {"op": "aa", "exp": "a", "index": 1}
    automaton["variables"] = [
        array({"op": "av", "elements": [1, 0]}),
        {"name": "t", "type": "real", "transient": True, "initial-value": 0},
    ]
    automaton["edges"][0]["guard"]["exp"] = of(entry, "=", 0)
    automaton["edges"][0]["destinations"][0]["assignments"][0]["ref"] = entry
    mdp = jani([automaton], "AA", until="done=2")
    assert holds(mdp, "mu(uniform) == 8")
    assert "_t=" not in mdp.pairs[0][0]


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        (bounded("y", 4, 7), r"y starts at 7, outside its range \[0..4\]"),
        (bounded("y", 1, of(1, "-", 2)), "y starts at -1"),
        (array({"op": "av", "elements": [1, 2]}), "a starts at 2"),
        (array({"op": "ac", "var": "i", "length": 3, "exp": "i"}), "a starts at 2"),
    ],
)
@pytest.mark.parametrize("is_local", [False, True])
def test_a_jani_variable_starts_in_its_range(jani, variable, words, is_local):
    automaton, shared = flipper(), []
    (automaton["variables"] if is_local else shared).append(copy.deepcopy(variable))
    with pytest.raises(op.InputError, match=f"mdp.jani: {words}"):
        jani([automaton], "A", shared, until="done=1")


@pytest.mark.parametrize("start", [5, 7, 9, 0, -3])
@pytest.mark.parametrize(
    "words",
    [
        "dtmc const int K; module m level : [1..4] init K; [] true -> true; endmodule",
        "mdp const int K; global level : [1..4] init K; module m [] true -> true; endmodule",
    ],
)
def test_a_prism_variable_starts_in_its_range(prism, words, start):
    with pytest.raises(op.InputError, match=f"mdp.prism: level starts at {start}, outside"):
        prism(words, constants={"K": start})


COUNTER = """dtmc const int N = 30; const double third = 1/3;
formula share = x/N;
module m x : [0..6]; [] true -> (x' = min(x + 1, 6)); endmodule
label "past" = x*0.1 > 0.3;
label "x" = x*0.1 = 0.3;
"""


@pytest.mark.parametrize(
    ("until", "steps"),
    [
        ("x/N >= 0.1", 3),
        ("share > 0.1", 4),
        ("x*0.1 > 0.3", 4),  # In floating point 3*0.1 is above 0.3.
        ("x*0.1 = 0.3", 3),
        ('"past"', 4),
        ('"x"', 3),
        ('"past" & x > 1 | "deadlock"', 4),
        ('!"init"', 1),
        ("x*third > 1", 4),
        ("x > 2.99999999999999999999", 3),
        ("floor(x*0.7 - 1.1) = 1", 3),
        ("pow(0.1, x) <= 0.001", 3),
        ("1/x < 0.2", 6),
        ("x = 1 & (N - 27)*0.1 <= 0.3", 1),
        ("-x < -2 & log(x, 2) > 1.7", 4),
    ],
)
def test_until_is_decided_exactly(prism, until, steps):
    mdp = prism(COUNTER, until=until)
    assert holds(mdp, f"mu(uniform) == {steps}")


def test_nothing_past_the_end_is_out_of_range(prism):
    words = COUNTER.replace("min(x + 1, 6)", "x + 1")
    assert [state for state, _ in prism(words, until='"past"').pairs] == [f"x={x}" for x in "0123"]


def test_a_close_logarithm_is_not_guessed(prism):
    with pytest.raises(op.InputError, match=r"mdp\.until: a logarithm .* at x=4"):
        prism(COUNTER, until="x > 1 & log(x, 2) > 2")


@pytest.mark.parametrize("until", ["goal", '"goal"'])
def test_a_label_and_a_reward_depend_on_the_location(jani, until):
    automaton = flipper()
    tenth = of(of(of("done", "+", 2), "*", 0.1), "≤", 0.3)
    values = [{"ref": "goal", "value": tenth}, {"ref": "pay", "value": of(1, "/", 3)}]
    automaton["locations"].append({"name": "m", "transient-values": values})
    automaton["edges"][0]["destinations"][0]["location"] = "m"
    transients = [
        {"name": "goal", "type": "bool", "transient": True, "initial-value": False},
        {"name": "pay", "type": "real", "transient": True, "initial-value": 0},
    ]
    assert holds(jani([automaton], "A", transients, until=until), "mu(uniform) == 4")
    # At γ = 1/2 the visits are 8/5 before the deadlock, and 2/5 in it.
    mdp = jani([automaton], "A", transients, discount="1/2", reward="pay")
    assert holds(mdp, "value(uniform) == 2/15")


def test_the_reward_of_a_deadlock_is_exact(prism):
    words = "dtmc module m x : [0..1]; [] x = 1 -> true; endmodule rewards true : 1/3.0; endrewards"
    assert holds(prism(words, discount="1/2", reward=""), "value(uniform) == 2/3")


def test_a_variable_with_no_range_may_start_anywhere(prism):
    words = "dtmc module m x : int init -2; b : bool; [] true -> (x' = x + 1); endmodule"
    assert holds(prism(words, until="x = 3"), "mu(uniform) == 5")


def test_until_names_a_variable_that_never_changes(prism, jani):
    words = COUNTER.replace("[0..6];", "[0..6]; y : [0..3] init 2;")
    assert holds(prism(words, until="x/y > 1"), "mu(uniform) == 3")
    mdp = jani([flipper()], "AA", [bounded("y", 3, 2)], until="done/y = 1")
    assert holds(mdp, "mu(uniform) == 8")


WALK = """
dtmc
module walk
  x : [0..20] init 3;
  [] x > 0 & x < 6 -> 1/3 : (x' = x + 1) + 1/2 : (x' = x - 1) + 1/6 : (x' = 0);
  [] x = 0 -> (x' = 3);
endmodule
label "low" = x < 2;
rewards "steps" true : 1; endrewards
"""


@pytest.mark.parametrize(
    ("within", "until"),
    [('!"low"', "x = 5"), ("x > 1 & x < 5", "x = 5"), ("x > 3", "x = 5"), ("x < 6", '"deadlock"')],
)
def test_within_against_storm(saved, prism, within, until):
    storm = pytest.importorskip("stormpy")
    program = storm.parse_prism_program(str(saved(WALK, "whole.prism")))
    goal = storm.parse_property(f"P=? [({within}) U ({until})]", program)
    options = storm.BuilderOptions([goal, goal], storm.developer.SymbolicModelDescription(program))
    whole = storm.developer.build_sparse_model[storm.Rational](
        storm.developer.SymbolicModelDescription(program), options
    )
    expected = str(storm.model_checking(whole, goal)[whole.initial_states[0]]).split()[0]
    assert holds(prism(WALK, within=within, until=until), f"ends(uniform) == {expected}")


def test_a_state_outside_within_loops_unpaid_and_is_decided_exactly(prism):
    # In floating point 3*0.1 > 0.3. One step is paid at x = 3, and leads to 4, 2 or 0.
    mdp = prism(WALK, within="x*0.1 <= 0.3 & x > 2", until="x = 4", reward="steps")
    assert sorted(mdp.pairs) == [("x=0", "0"), ("x=2", "0"), ("x=3", "0")]
    that = "value(uniform) == 1 and 3*ends(uniform) == 1 and mu(uniform, 'x=2') == oo"
    assert holds(mdp, that)


def test_within_in_jani(jani):
    assert holds(jani([flipper()], "A", within="done = 1", until="A_x = 1"), "ends(uniform) == 0")


@pytest.mark.parametrize(
    "keys",
    [
        {"within": "x > 1"},
        {"within": "y > 1", "until": "x = 5"},
        {"within": '"high"', "until": "x = 5"},
    ],
)
def test_a_bad_within_is_named(prism, keys):
    with pytest.raises(op.InputError, match=r"mdp\.within: "):
        prism(WALK, **keys)


CLIMB = """dtmc
const int N = 100;
formula share = 0.29*N;
module m
  x : [0..30] init 0;
  [] x < 30 -> (x'=x+1);
endmodule
"""


@pytest.mark.parametrize(
    "item",
    [
        "x <= 0.29*N : 1",
        "[] x <= share : 1",
        "true : (x <= floor(share) ? 1 : 0)",
        "x <= 1.1*10 : 1",
        "0.1 + 0.2 <= 0.3 : 1",
        "x <= pow(0.1, 2)*N : 1",
    ],
)
def test_a_rounded_constant_in_a_reward_is_refused(prism, item):
    words = f'{CLIMB} rewards "u" {item}; endrewards rewards true : 1; endrewards'
    with pytest.raises(op.InputError, match=r"may be wrong at (x=|every state)"):
        prism(words, until="x=30", reward="u")
    assert holds(prism(words, until="x=30", reward=""), "value(uniform) == 30")


def test_a_decision_that_rounding_cannot_change_is_read(prism):
    items = "x <= 0.105*N : 1; x < N/4 & !(x = -1) : -0.1*pow(2, 1) + min(x, 0, 2);"
    mdp = prism(f"{CLIMB} rewards {items} endrewards", until="x=30", reward="")
    assert holds(mdp, "value(uniform) == 11 - 25/5")


@pytest.mark.parametrize("place", ["guard", "local", "probability", "transient"])
def test_a_constant_part_of_a_jani_model_is_exact(jani, place):
    automaton, one = flipper(), {"op": "floor", "exp": of(of(0.29, "*", 100), "-", 28)}
    [edge], variables = automaton["edges"], []
    if place == "probability":
        chance = {"op": "ite", "if": of("x", "<", one), "then": 0.25, "else": 1}
        edge["destinations"][0]["probability"]["exp"] = chance
        edge["destinations"][1]["probability"]["exp"] = of(1, "-", chance)
    elif place == "transient":
        variables = [{"name": "t", "type": "int", "transient": True, "initial-value": one}]
        edge["guard"]["exp"] = of("x", "<", "t")
    else:
        edge["guard"]["exp"] = of("x" if place == "local" else "done", "<", one)
    mdp = jani([automaton], "A", variables, replace=('["arrays"]', "[]"), until="done=1")
    assert holds(mdp, "mu(uniform) == 4")


def test_a_later_parameter_may_not_name_a_constant_that_has_a_value(prism):
    mdp = prism(CLIMB, until="x=30")
    with pytest.raises(op.InputError, match=r"N is in .*, but has a value"):
        op.Case(mdp, parameters={"N": "[0, 1]"})


def test_two_rewards_that_storm_names_alike_are_refused(prism):
    both = 'rewards true : 1; endrewards rewards "default_reward_model" true : 2; endrewards'
    with pytest.raises(op.InputError, match="Rename one"):
        prism(CLIMB + both, until="x=30", reward="default_reward_model")


def test_a_division_by_zero_is_named(prism):
    with pytest.raises(op.InputError, match="divides by 0"):
        prism(f"{CLIMB} rewards true : 1/(x - 3); endrewards", until="x=30", reward="")


def deep_flipper(guard):
    automaton = flipper()
    for _ in range(400):
        guard = of(guard, "∧", True)
    automaton["edges"][0]["guard"]["exp"] = guard
    return automaton


def test_a_model_too_deep_to_rewrite_is_built_as_it_is_and_checked(jani):
    assert holds(jani([deep_flipper(of("x", "=", 0))], "A", until="done=1"), "mu(uniform) == 4")
    rounded = deep_flipper(of("x", "≤", of(of(0.29, "*", 100), "-", 29)))
    with pytest.raises(op.InputError, match=r"may be wrong|nested too deeply"):
        jani([rounded], "A", until="done=1")
    with pytest.raises(op.InputError, match="nested too deeply"):
        jani([deep_flipper(of("x", "=", 0))], "AA", until="done=2")


def test_half_a_surrogate_pair_is_a_fault_of_the_file(jani):
    with pytest.raises(op.InputError, match=r"mdp\.jani: .*parse error"):
        jani([flipper()], "A", replace=('"name": "m"', r'"name": "\ud800"'), until="done=1")
