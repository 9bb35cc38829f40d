"""What `sample` writes is read back as it was, whatever the labels."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st

import occproof as op
from occproof.api.logs import as_csv

AWKWARD = [
    *["1", "1.0", "1,0", "1.00", "0.5", "-1", "-1.0", "Up", "up", "UP.", "ｕｐ", "End", " end", ""],
    *["=1+1", "@SUM(A1)", "+1", "-a", "\t=1", "a;=1", "＝1", " a", "a ", "a\u200b", "a", "nan"],
    *["'", "''", "'a'", "'=1+1", '"', "a,b", "a\nb,c,d,e,f", "\r", "\\u{41}", "\0", "state"],
]
letters = st.sampled_from("aA1.0,;'\"\\=- \n") | st.characters()
label = (st.sampled_from(AWKWARD) | st.text(letters, max_size=5)).map(
    lambda words: unicodedata.normalize("NFC", words)
)
labels = st.lists(
    label.filter(lambda x: x not in ("end", "*")), min_size=1, max_size=6, unique=True
)


@settings(max_examples=150)
@given(labels, labels, st.integers(0, 99))
@example(AWKWARD, AWKWARD, 0)
def test_a_sampled_log_reads_back(tmp_path, states, actions, seed):
    moves = {
        s: dict.fromkeys(actions, t) for s, t in zip(states, [*states[1:], "end"], strict=True)
    }
    case = op.Case(op.MDP(moves, start={states[0]: 1}, discount=1))
    rows = case.sample("uniform", episodes=3, seed=seed)
    assert [row[1] for row in rows] == states * 3
    (path := tmp_path / "log.csv").write_text(words := as_csv(rows), "utf-8", newline="")
    for log in op.Log(rows), op.Log(path):
        assert log.counts == Counter((s, a) for _, s, a, _, _ in rows)
        assert log.mdp(1).pairs[-1][0] == states[-1]
    for delimiter in ",;":
        cells = [x for row in csv.reader(io.StringIO(words), delimiter=delimiter) for x in row]
        assert not [x for x in cells if re.match(r"\s*([=+@]|-(?![\d.]+$))", x)]


def test_the_commands_keep_labels_apart(cli, saved, tmp_path):
    case = saved(
        '[mdp]\ndiscount = 1\nstart = "=1+1"\n[mdp.transitions]\n'
        '"=1+1".Up = "1.0"\n"1.0".up = "1"\n1.go = "end"'
    )
    cli("sample", case, "uniform", "--episodes", 1, "-o", path := tmp_path / "log.csv")
    assert path.read_text("utf-8").splitlines() == [
        "episode,state,action,reward,next,quoted_labels",
        "1,'=1+1','Up',0,'1.0',yes",
        "1,'1.0','up',0,1,yes",
        "1,1,go,0,end,yes",
    ]
    pairs = json.loads(cli("count", path, "--json").stdout)["pairs"]
    assert [(x["state"], x["action"]) for x in pairs] == [
        ("1", "go"),
        ("1.0", "up"),
        ("=1+1", "Up"),
    ]


def test_plain_labels_make_a_plain_log():
    assert (
        as_csv([(1, "-1", "go", 2, "end")]) == "episode,state,action,reward,next\n1,-1,go,2,end\n"
    )


def test_quotes_mean_nothing_without_their_column(saved):
    log = op.Log(saved("episode,state,action,reward,next\n1,'a',=1+1,0,'=b\n", "log.csv"))
    assert log.counts == {("'a'", "=1+1"): 1}


def test_the_column_may_be_retyped_as_words(saved):
    log = op.Log(
        saved("Episode;State;Action;Reward;Next;Quoted Labels\n1;'1.0';a;0;1;Yes", "x.csv")
    )
    assert log.counts == {("1.0", "a"): 1}
