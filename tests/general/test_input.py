"""Bad input in a case that leaves an MDP, a policy or a function free."""

import pytest

import occproof as op
from occproof.api.case import from_text

GENERAL = 'mdp = { kind = "any", discount = "gamma" }'
WRITTEN = """
mdp.discount = "gamma"
mdp.start = "x"
mdp.transitions = { x = { stay = "x", go = "y" }, y = { back = "x", quit = "end" } }
mdp.rewards.x.go = 1
"""
NUMBERED = 'mdp = { discount = "gamma", start = "0", transitions = { 0 = { 1 = "0", 2 = "end" } } }'
WALK = 'mdp = { kind = "walk", discount = "gamma", start = 0, moves = { up = 1, down = -1 } }'
INTERVAL = """
mdp.kind = "interval"
mdp.discount = "gamma"
mdp.states = "[0, 1]"
mdp.actions = "[0, 1]"
mdp.start = 0
mdp.next = "a"
"""
FREE = """
parameters."v(s)" = "real"
policies.pi.any = "history"
policies.b.any = "stationary"
"""
BOTH = pytest.mark.parametrize("mdp", [GENERAL, WRITTEN], ids=["general", "written"])


def case(*lines):
    return from_text("\n".join(['parameters.gamma = "[0, 1)"', *lines]))


def fault(*lines):
    """Return the one fault of a case."""
    with pytest.raises(op.InputError) as caught:
        case(*lines)
    [only] = caught.value.faults
    return only


def verdicts(*lines):
    return [result.verdict.value for result in case(*lines).check()]


def claim(that):
    return f'claims = [{{ that = "{that}" }}]'


@pytest.mark.parametrize(
    ("that", "words"),
    [
        ("mu(pi, x) > 0", "a general MDP has no labels"),
        ("mu(pi, 'x') > 0", "a general MDP has no labels"),
        ("mu(pi, 0) > 0", "a general MDP has no labels"),
        ("all(s == x for s in states)", "a general MDP has no labels"),
        ("all(x == s for s in states)", "a general MDP has no labels"),
        ("sum(1 for a in actions(x)) > 0", "a general MDP has no labels"),
        ("sum(mu(pi, k), k, 0, 2) > 0", "'k' stands where a state is needed"),
        ("all(mu(pi, a, s) >= 0 for s, a in pairs)", "'a' is an action, where a state is needed"),
        ("all(v(a) == 0 for a in actions)", "'a' is an action, where a state is needed"),
        ("all(s == a for s, a in pairs)", "'a' is an action, where a state is needed"),
        ("all(s > 0 for s in states)", "'s' is a state, where a number is needed"),
        ("all(s for s in states)", "'s' is not a statement"),
        ("sum(1 for s in states)", "is not a statement"),
        ("all(1 > 0 for s in states) + 1 == 2", "is true or false, where a number is needed"),
        ("sum(1 for s in pairs) > 0", "each of pairs takes 2 name(s)"),
        ("sum(1 for s in things) > 0", "unknown range 'things'"),
    ],
)
def test_a_label_or_a_bad_sort_on_a_general_mdp(that, words):
    found = fault(GENERAL, FREE, claim(that))
    assert found.startswith("claims[1].that: ")
    assert words in found


@BOTH
@pytest.mark.parametrize(
    ("that", "words"),
    [
        ("all(prob(pi, s, a) >= 0 for s, a in pairs)", "'pi' is not stationary"),
        ("v == 0", "v is a function. Apply it, as in v(s)."),
        ("all(v(s) for s in states)", "is not a statement"),
        ("all(v(s, s) == 0 for s in states)", "v is defined with 1 argument(s)"),
        ("diff(value(b), v) == 0", "diff needs a real parameter"),
        ("all(diff(mu(b, gamma), gamma) == 0 for gamma in states)", "diff"),
    ],
)
def test_a_bad_claim(mdp, that, words):
    assert words in fault(mdp, FREE, claim(that))


@pytest.mark.parametrize("entry", ["v(z)", "v(go)", "v(gamma)"])
def test_a_function_has_only_the_entries_of_its_mdp(entry):
    assert f"'{entry}' is no entry of v" in fault(WRITTEN, FREE, claim(f"{entry} == 0"))


@BOTH
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('parameters."f(x)" = "real"', 'parameters."f(x)": a function is declared as "f(s)"'),
        ('parameters."f()" = "real"', "a function is declared as"),
        ('parameters."f(s" = "real"', "a bracket is not closed"),
        ('parameters."f(s)" = 1', "a function needs a range"),
        ('parameters."f(s)" = "[1, 0]"', 'parameters."f(s)": no values of a function are left'),
        ('parameters."f(s)" = "integer in (0, 1)"', "no values of a function are left"),
        ('parameters."f(s)" = "[0, z]"', "unknown parameter 'z'"),
        ('parameters."gamma(s)" = "real"', "gamma is already a parameter"),
        ('parameters."v(a)" = "real"', "it is declared twice"),
        ('define."v(t)" = 1', "v is already a function in [parameters]"),
        ('policies.p.any = "markov"', "policies.p.any: expected 'history', 'stationary' or"),
        ('policies.p = { any = "history", play = "uniform" }', "'any' does not go with 'play'"),
        ('policies.p = { any = "history", smooth_in = "gamma" }', 'only with any = "stationary"'),
        ('policies.p = { any = "stationary", smooth_in = "z" }', "needs a real parameter"),
        ('variants.w.rewards = "z"', "variants.w.rewards: unknown parameter 'z'"),
        ('variants.w.rewards = "reward(s, a) > 0"', "where a number is needed"),
        ("variants.w.rewards = true", "expected a number or a formula, not true"),
        ('variants.w.rewards = "reward(s, a) @ w"', "the first MDP, and no variant"),
        ('define.c = "value(b @ w)"\nvariants.w.rewards = "c"', "the first MDP, and no variant"),
        ('variants.w.transitions = "all"', "variants.w.transitions: "),
        ("variants.w.ending = false", "unknown key 'ending'"),
        ('assume = ["value(no) > 0"]', "assume[1]: unknown policy 'no'"),
        ('assume = ["value(pi)"]', "assume[1]: 'value(pi)' is not a statement"),
    ],
)
def test_a_bad_key(mdp, line, words):
    assert words in fault(mdp, FREE, line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('policies.p.play = "go"', "a general MDP has no states or actions to name"),
        ('policies.p = { start = "m", modes = { m = "uniform" } }', "no states or actions to name"),
        ('policies.p.phases = [{ steps = 1, play = "go" }, { follow = "b" }]', "actions to name"),
        ('policies.p.options.o = { follow = "pi", stop = 1 }', "Write one out"),
        ('policies.p.clone = "log.csv"', "Write one out"),
        ('variants.w.start = "x"', 'a general MDP has no states to name. Write "any".'),
        ("variants.w.rewards.x.go = 2", 'Write "any", or a formula in s and a.'),
        ('utilities.f = "d[x]"', "a general MDP has no labels"),
    ],
)
def test_what_needs_labels_is_refused_on_a_general_mdp(line, words):
    assert words in fault(GENERAL, FREE, line)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('discount = 0, start = "x"', "mdp.start: unknown key 'start'"),
        ("discount = 0, ending = 0", "mdp.ending: expected true or false, not 0."),
        ("discount = 2", "mdp.discount: it must lie in [0, 1]"),
        ("ending = true", "mdp.discount: this key is missing."),
    ],
)
def test_a_bad_general_mdp(keys, words):
    assert words in fault(f'mdp = {{ kind = "any", {keys} }}')


@pytest.mark.parametrize("mdp", [WALK, INTERVAL], ids=["walk", "interval"])
@pytest.mark.parametrize(
    "line",
    [
        'policies.pi.any = "history"',
        'parameters."f(s)" = "real"',
        'variants.w.start = "any"',
        'variants.w.rewards = "1"',
    ],
)
def test_free_parts_need_a_finite_mdp(mdp, line):
    assert fault(mdp, line).endswith("a finite MDP.")


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (['name = "a", using = ["a"]'], "claims[1].using: 'a' does not come before this claim"),
        (['name = "a", using = "b"', 'name = "b", using = "a"'], "no proof goes in a cycle"),
        (['name = "abc"', 'using = ["abd"]'], "unknown claim 'abd'. Did you mean 'abc'?"),
        (['name = "a"', 'name = "a"', 'using = "a"'], "several claims are named 'a'"),
        (["using = 3"], "expected the name of an earlier claim, not 3"),
    ],
)
def test_bad_lemmas(tables, words):
    claims = ", ".join(f'{{ that = "mu(pi) > 0", {keys} }}' for keys in tables)
    assert words in fault(GENERAL, FREE, f"claims = [{claims}]")


def test_a_fault_in_a_lemma_is_reported_once():
    claims = 'claims = [{ name = "a", that = "z > 0" }, { that = "1 > 0", using = "a" }]'
    assert "claims[1].that: unknown parameter 'z'" in fault(GENERAL, claims)


@pytest.mark.parametrize("mdp", [GENERAL, WRITTEN, NUMBERED], ids=["general", "words", "numbers"])
@pytest.mark.parametrize("name", ["s", "a"])
def test_the_pair_of_a_reward_formula_is_not_taken_for_a_parameter(mdp, name):
    declared = f'parameters.{name} = "[0, 1]"'
    found = fault(mdp, declared, f'variants.w.rewards = "{name}*reward(s, a)"')
    assert f"Give the parameter {name} another name." in found
    # An abbreviation is outside the formula, so it sees the parameter.
    lines = f'define.c = "{name}"', 'variants.w.rewards = "c*reward(s, a)"'
    that = claim(f"value(uniform @ w) == {name}*value(uniform)")
    assert verdicts(mdp, declared, *lines, that) == ["proved"]


def test_a_state_named_any_is_still_a_start():
    mdp = 'mdp = { discount = 0, start = "x", transitions = { x.go = "any", any.go = "x" } }'
    assert verdicts(mdp, 'variants.w.start = "any"', claim("start(any) @ w == 1")) == ["proved"]


@BOTH
@pytest.mark.parametrize("name", ["start", "exp", "value"])
def test_a_function_wins_over_a_term_of_its_name(mdp, name):
    that = claim(f"all({name}(s) >= 2 for s in states)")
    assert verdicts(mdp, f'parameters."{name}(s)" = "[2, 3]"', that) == ["proved"]


@pytest.mark.parametrize(
    ("mdp", "table"),
    [
        (GENERAL, 'phases = [{ steps = 1, follow = "b" }, { play = "uniform" }]'),
        (WRITTEN, 'phases = [{ steps = 1, follow = "b" }, { play = "uniform" }]'),
        (WRITTEN, 'options.o = { follow = "pi", stop = "1/2" }'),
    ],
)
def test_a_policy_that_is_built_from_a_free_one_is_some_policy_with_memory(mdp, table):
    lines = mdp, FREE, f"policies.p.{table}"
    assert verdicts(*lines, claim("value(p) <= best_value()")) == ["proved"]
    assert "'p' is not stationary" in fault(*lines, claim("surrogate(p, b) == 0"))


@BOTH
@pytest.mark.parametrize(
    ("values", "true", "false"),
    [
        ("[0, B]", "B >= 0", "B > 0"),
        ("(-B, B]", "B > 0", "B >= 1"),
        ("integer in (0, B]", "B >= 1", "B > 1"),
        ("integer in [1/2, B)", "B > 1", "B >= 2"),
        (">= 1/B", "B != 0", "B > 0"),
    ],
)
def test_parameters_that_leave_a_function_no_value_are_left_out(mdp, values, true, false):
    lines = mdp, 'parameters.B = "[-3, 3]"', f'parameters."f(s)" = "{values}"'
    assert verdicts(*lines, claim(true)) == ["proved"]
    assert verdicts(*lines, claim(false)) == ["refuted"]


@pytest.mark.parametrize(
    "lines",
    [
        'mdp = { kind = "any", discount = 0.5 }',
        'mdp = { kind = "any", discount = "1/2" }\nvariants.short.discount = 0.25',
        'mdp = { discount = 0.5, start = "x", transitions.x = { stay = "x", quit = "end" } }',
        """
        mdp.discount = "1/2"
        mdp.start = { x = 0.25, y = 0.75 }
        mdp.transitions = { x = { go = { x = 0.1, y = 0.9 } }, y = { back = "x", quit = "end" } }
        mdp.rewards.x.go = 1e-1
        """,
    ],
)
def test_decimals_need_no_quotes_beside_what_is_free(lines):
    # With a discount of 1/2, an episode that never ends has the greatest mass, 2.
    claims = 'claims = [{ that = "mu(pi) <= 2" }, { that = "mu(pi) <= 1.99" }]'
    assert verdicts(lines, FREE, claims) == ["proved", "refuted"]
