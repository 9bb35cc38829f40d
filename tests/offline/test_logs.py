"""Logs, and what is learnt from them. The expected values are worked by hand."""

import json
from collections import Counter
from fractions import Fraction as F

import pytest
import sympy

import occproof as op

ROWS = [
    ("1", "ward", "rest", "0", "ward"),
    ("1", "ward", "treat", "1.5", "end"),
    ("2", "ward", "treat", "-0.25", "icu"),
    ("2", "icu", "treat", "0", "ward"),
    ("2", "ward", "treat", "1.5", "home"),
]
TABLE = [("episode", "state", "action", "reward", "next"), *ROWS]


def written(table=TABLE, mark=",", end="\n"):
    return "".join(mark.join(row) + end for row in table)


SAVED = {
    "clean": written(),
    "byte-order mark and CRLF": "\ufeff" + written(end="\r\n"),
    "semicolons and decimal commas": written(mark=";").replace(".", ","),
    "quoted decimal commas": written([[f'"{x}"' for x in row] for row in TABLE]).replace(".", ","),
    "tabs": written(mark="\t"),
    "other order and case": written([x[::-1] for x in [[*map(str.upper, TABLE[0])], *ROWS]]),
    "extra columns": written([("note", *row, "") for row in TABLE]),
    "empty rows": written(end="\n\n,,,,\n"),
    "a title": "Patients, in May\n\n" + written(),
    "spaces": written(mark=" , "),
    "a note of two lines": written([(*TABLE[0], "note"), *((*x, '"a,\nb"') for x in ROWS)]),
    "invisible marks and floats": written().replace("2,icu,", "2.0,icu\u200b,"),
    "interleaved": written([TABLE[i] for i in (0, 3, 1, 4, 2, 5)]),
}


@pytest.mark.parametrize("words", SAVED.values(), ids=SAVED)
def test_a_log_as_people_save_it(words, saved):
    log = op.Log(saved(words, "log.csv"))
    assert log.counts == {("ward", "rest"): 1, ("ward", "treat"): 3, ("icu", "treat"): 1}
    assert log.occupancy("1/2")["ward", "treat"] == F(7, 8)
    claim = "reward(ward, treat) == 11/12 and trans(ward, treat, end) == 2/3"
    assert str(op.Case(log.mdp("1/2")).eval(claim)) == "true"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("2,icu", "2,lab", "row 5: episode 2 is in 'lab', but in row 4 it went to 'icu'"),
        ("2,ward,treat,-", "1,ward,treat,-", "row 4: episode 1 .* it ended"),
        ("-0.25", "n/a", "row 4: the reward 'n/a'"),
        ("-0.25", "-0,25", "row 4 has more cells"),
        ("-0.25", '"1,250"', "row 4: .* thousands separator"),
        ("icu,treat", "icu,", "row 5: the cell under 'action' has no value"),
        ("icu,treat", "icu,Treat", "row 5: the action 'Treat' is also spelt 'treat'"),
        ("2,icu", "#N/A,icu", "row 5: the cell under 'episode' has no value"),
        ("reward", "gain", "Missing: reward"),
    ],
)
def test_a_bad_log_names_its_row(old, new, words, saved):
    with pytest.raises(op.InputError, match=f"log.csv: .*{words}"):
        op.Log(saved(written().replace(old, new), "log.csv"))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ('1,s,a,end,1,"new\n2,s,a,end,1,\n3,s,a,end,1,', "row 2: a quote is left open"),
        ('1,s,a,end,1,ok\n2,s,a,end,1,"\n3,s,a,end,1,"', "row 3: a quote is left open"),
        ("1,s,a,end,1\n2,s,a,end,1,5", "row 3 has more cells than other rows"),
        ("1,s,up,end,1,\n2,s,Up,end,1,", "'Up' is also spelt 'up'"),
    ],
)
def test_a_spare_column_hides_no_fault(rows, words, saved):
    with pytest.raises(op.InputError, match=words):
        op.Log(saved(f"episode,state,action,next,reward,note\n{rows}\n", "log.csv"))


def test_rows_of_unequal_length_are_read_unless_a_comma_may_explain_them(saved):
    fine = "episode,state,action,next,reward,step,note\n1,s,a,end,2,0,hi\n2,s,a,end,3,0"
    assert op.Log(saved(fine, "log.csv")).counts == {("s", "a"): 2}
    split = "episode,state,action,reward,next,note\n1,1,a,2,5,2\n2,1,a,3,2"
    with pytest.raises(op.InputError, match="row 2 has more cells than other rows"):
        op.Log(saved(split, "log.csv"))


def test_each_spelling_of_a_reward_is_exact_and_equal_ones_are_one_outcome(saved, monkeypatch):
    monkeypatch.setattr("occproof.offline.table.REMEMBERED", 2)
    spellings = ["0.5", ".50", "+5e-1", "2/4", "-.25", "-1/4", "3.", "003", "-0", "1." + "3" * 700]
    rows = [(str(i), "s", "a", x, "end") for i, x in enumerate(spellings * 2)]
    found = op.Log(saved(written([TABLE[0], *rows]), "log.csv"))._counts.outcomes["s", "a"]
    assert found == Counter(("end", F(x).as_integer_ratio()) for x in spellings * 2)


@pytest.mark.parametrize("batch", [1, 2, 3])
def test_an_episode_goes_on_from_one_batch_of_rows_to_the_next(batch, monkeypatch):
    monkeypatch.setattr("occproof.offline.log._BATCH", batch)
    assert op.Log(ROWS).occupancy("1/2")["ward", "treat"] == F(7, 8)
    with pytest.raises(op.InputError, match=r"row 6: episode 1 .* in row 2 it ended"):
        op.Log([*ROWS, ROWS[0]])


def test_a_zero_after_the_point_stays_only_beside_other_decimals():
    log = op.Log([(1, 3, 0.5, 0, -4.0), (1.0, -4, 1.0, 0, "end")])
    assert [*log.counts] == [("3", "0.5"), ("-4", "1.0")]
    grid = op.Log([(1, "0,0", "go", 0, "0,1"), (1, "0,1", "go", 0, "end")])
    assert [*grid.counts] == [("0,0", "go"), ("0,1", "go")]
    with pytest.raises(op.InputError, match="row 1: the cell under 'next' has no value"):
        op.Log([(1, "s", "a", 0, float("nan"))])


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_spibb_breaks_a_tie_alike_on_a_region_and_at_its_point(order):
    # a pays 1 at once and b pays 2 a step later, so they tie at γ = 1/2.
    rows = {"a": [(1, "s", "a", 1, "end")], "b": [(2, "s", "b", 0, "t"), (2, "t", "c", 2, "end")]}
    log = op.Log(row for action in order for row in rows[action])
    for span, best in [("[1/4, 1/2]", "a"), ("[1/2, 1]", "b")]:
        case = op.Case(log.mdp(op.real("gamma", span)), {"safe": log.spibb(1)})
        claim = f"(prob(safe, s, {order[0]}) if gamma == 1/2 else prob(safe, s, {best})) == 1"
        assert str(case.eval(claim)) == "true"


def test_clones_with_a_symbolic_discount():
    log, gamma = op.Log(ROWS), op.real("gamma", "[0, 1]")
    case = op.Case(log.mdp(gamma), {"eq8": log.clone(), "plain": log.clone(discounted=False)})
    found = case.eval("prob(eq8, ward, rest)").sympy()
    assert sympy.simplify(found - 1 / (2 + gamma + gamma**2)) == 0
    assert case.eval("prob(plain, ward, rest)").sympy() == F(1, 4)


@pytest.mark.parametrize(
    ("threshold", "law"),
    [(1, [0, 0, 1]), (2, [0, F(5, 6), F(1, 6)]), (3, [F(1, 2), F(1, 3), F(1, 6)])],
)
def test_spibb_trusts_only_what_was_seen_enough(threshold, law):
    # The rarer an action is, the more it pays.
    log = op.Log((i, "s", a, "abc".index(a), "end") for i, a in enumerate("aaabbc"))
    case = op.Case(log.mdp(1), {"safe": log.spibb(threshold)})
    assert [case.eval(f"prob(safe, s, {a})").sympy() for a in "abc"] == law


def test_the_clone_of_a_sampled_log_approaches_the_markov_policy():
    mdp = op.MDP({"s": {"a1": "s", "a2": op.END}}, start="s", discount="1/2")
    case = op.Case(mdp, {"pi": op.mix(("1/2", "a2"), ("1/2", op.phases((1, "a1"), then="a2")))})
    rows = case.sample("pi", episodes=4000, seed=3)
    assert rows == case.sample("pi", episodes=4000, seed=3)
    log = op.Log(rows)
    learnt = op.Case(mdp, {"eq8": log.clone(), "plain": log.clone(discounted=False)})
    assert abs(learnt.eval("prob(eq8, s, a1)").sympy() - F(2, 5)) < F(1, 50)
    assert abs(learnt.eval("prob(plain, s, a1)").sympy() - F(1, 3)) < F(1, 50)


def test_sample_then_count(cli, saved, tmp_path):
    case = saved(
        '[mdp]\ndiscount = 1\nstart = "s"\ntransitions.s = { a = "s", b = "end" }\n'
        '[policies.pi]\nphases = [{ steps = 2, play = "a" }, { play = "b" }]'
    )
    assert cli("sample", case, "pi", "--episodes", 5, "-o", tmp_path / "log.csv").returncode == 0
    found = json.loads(cli("count", tmp_path / "log.csv", "--discount", "1/2", "--json").stdout)
    assert found["pairs"][0] == {"state": "s", "action": "a", "count": "10", "occupancy": "3/2"}
    assert "would be lost" in cli("sample", case, "pi", "-o", case).stderr
