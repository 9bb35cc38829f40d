import pytest
from helpers import LOOP

import occproof as op

P = '[parameters]\np = "[0, 1]"\nn = "integer >= 0"\n'


def claim(that):
    schedule = policy('phases = [{ steps = 1, play = "a1" }, { play = "a2" }]')
    return f'{schedule}\n[[claims]]\nthat = "{that}"'


def policy(line):
    return f"{P}{LOOP}[policies.pi]\n{line}"


def discount(formula):
    return P + LOOP.replace('"1/2"', formula)


def row(law):
    return P + LOOP.replace('s.a1 = "s"', f"s.a1 = {law}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "mdp: this key is missing"),
        ("format = 2\n" + LOOP, "format 2"),
        ("titel = 'x'\n" + LOOP, "Did you mean 'title'"),
        (LOOP.replace("start", "assume = []\nstart"), "belongs at the top"),
        (discount("1/2"), "line 6.*go in quotes"),
        (discount("1.5"), r"mdp.discount: it must lie in \[0, 1\], but it is 3/2"),
        (discount("inf"), "mdp.discount: inf is not a finite number"),
        (discount("1e999999"), "mdp.discount: .* past the limit"),
        (discount("true"), "mdp.discount: expected a number"),
        (discount('"1/9^9^9^9"'), "mdp.discount: .* too large"),
        (discount('"p^1000000"'), "mdp.discount: .* past the limit"),
        (discount(f'"{"(" * 5000}1{")" * 5000}"'), "mdp.discount: nested deeper"),
        (discount("\"__import__('os')\""), "mdp.discount: unknown function"),
        (discount('"p/p"'), "mdp.discount: p/p is undefined: division by 0 at p = 0"),
        (discount('"0,9"'), "Decimals are written with a point"),
        (row('"kitchen"'), "mdp.transitions.s.a1: unknown state 'kitchen'"),
        (row("{ s = 0.333, end = 0.666 }"), 'sum to 999/1000, not 1.*"1/3"'),
        (row('{ s = "2*p", end = "1 - 2*p" }'), "s.a1: a probability is -.* below 0"),
        (row('[{ nxt = "s" }]'), "Did you mean 'next'"),
        (LOOP + 'end.a = "s"', "cannot name a state"),
        (LOOP + "[mdp.rewards]\ns.a3 = 1", "mdp.rewards.s.a3: unknown action"),
        ('[parameters]\np = "(1, 0)"\n' + LOOP, "parameters.p: no values"),
        ('[parameters]\np = "reel"\n' + LOOP, "parameters.p: .*Write an interval"),
        ('[parameters]\np = "q"\nq = "p"\n' + LOOP, "in a circle"),
        ('assume = ["p > 1"]\n' + P + LOOP, "assume: no values"),
        (policy('play = "a3"'), "policies.pi.play: unknown action 'a3'"),
        (policy("play = { a1 = 0.5, a2 = 0.5 }"), "a rule's keys are states"),
        (policy("play = {}"), "state 's' has several actions"),
        (policy('play = "a1"\nmix = { uniform = 1 }'), "does not go with"),
        (policy("mix = { pi = 1 }"), "pi → pi"),
        (policy('phases = [{ steps = 1, play = "a1" }]'), "the last phase has no steps"),
        (policy('phases = [{ step = 1, play = "a1" }]'), "Did you mean 'steps'"),
        (policy('phases = [{ steps = "n/2", play = "a1" }, { play = "a2" }]'), "integer.* n = 1"),
        (
            policy('repeat = true\nphases = [{ steps = "n", play = "a1" }]'),
            "a round has no steps at .*n = 0",
        ),
        (policy('start = "m"\nmodes.m = "a1"\nswitch = [{ to = "w" }]'), "unknown mode 'w'"),
        (claim("mu(pi, s) = 1"), "Write equality as =="),
        (claim("mu(pi, s)"), "is not a statement"),
        (claim("finite(pi) == 1"), "where a number is needed"),
        (claim("mu(pie, s) == 1"), "Did you mean 'pi'"),
        (claim("mu(pi, p) == 1"), "p is a parameter"),
        (claim("mu(pi, s, a1, s) == 1"), "wrong number of arguments"),
        (claim("prob(pi, s, a1) == 1"), "is not stationary"),
        (claim("equivalant(pi, pi)"), "Did you mean 'equivalent'"),
        (claim("sum(mu(pi, s), s, 0, 1) == 1"), "s is (an|the) index"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_names_the_file_the_place_and_the_cause(saved, text, message):
    with pytest.raises(op.InputError, match=f"case.toml: .*{message}"):
        op.load(saved(text))


def test_faults_are_reported_together(saved):
    with pytest.raises(op.InputError) as caught:
        op.load(saved(LOOP.replace('"1/2"', "2").replace('"end"', '"ned"')))
    assert len(caught.value.faults) == 2


def test_a_policy_that_doubles_at_each_level_is_refused(saved):
    levels = [
        f'p{i + 1}.phases = [{{ steps = 1, follow = "p{i}" }}, {{ follow = "p{i}" }}]'
        for i in range(25)
    ]
    with pytest.raises(op.InputError, match="limit of 10000 parts"):
        op.load(saved("\n".join([LOOP, '[policies]\np0.play = "a1"', *levels])))


def test_a_file_saved_on_windows_reads_the_same(saved):
    text = claim("mu(pi, s) == 3/2").replace("\n", "\r\n")
    [result] = op.load(saved(text.encode("utf-8-sig"))).check()
    assert result.verdict is op.Verdict.PROVED
    with pytest.raises(op.InputError, match="Save the file as UTF-8"):
        op.load(saved(text.encode("utf-16")))
