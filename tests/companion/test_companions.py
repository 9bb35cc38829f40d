"""The companions: what they cite exists, and no general proof assumes its own statement."""

import re
from dataclasses import replace

import pytest

from occproof.api.findings import examine
from occproof.claims.verdict import undecided
from occproof.companion import general, papers
from occproof.companion.writer import Companion
from occproof.model.mdp import GeneralMDP

FIRST, SECOND = PAPERS = papers.both()
each_paper = pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.folder)


@pytest.fixture(scope="module")
def cases():
    """Only the cases on every MDP are decided."""
    found = papers.bundled_cases()
    names = {theorem.case for paper in PAPERS for theorem in paper.theorems}
    examine([found[name] for name in sorted(names)], None, 1)
    return found


def decision_of(cases, theorem):
    [found] = (x for claim, x in cases[theorem.case].decisions if claim.name == theorem.claim)
    return found


@each_paper
def test_each_key_names_one_claim(paper, cases):
    rows = paper.table.cells.values() if paper.table else ()
    for entry in (*paper.errata, *(cell for row in rows for cell in row.values())):
        for case, keys in entry.claims.items():
            names = [claim.name for claim in cases[case].problem.claims]
            assert [names.count(key) for key in keys] == [1] * len(keys)
    assert {x for theorem in paper.theorems for x in theorem.items} <= {x.name for x in paper.items}


@each_paper
def test_a_companion_checks_each_statement_or_says_why_not(paper, cases):
    cited = {x for erratum in paper.errata for own in erratum.claims.values() for x in own}
    claims = [claim for x in paper.instances for claim in cases[x].problem.claims]
    assert {claim.name for claim in claims if claim.expected == "refuted"} <= cited
    faulted = {erratum.item for erratum in paper.errata if erratum.claims}
    every = "\n".join(claim.name or "" for claim in claims)
    for item in paper.items:
        named = any(re.search(rf"{re.escape(x)}(?!\.?\d)", every) for x in (item.name, *item.also))
        assert (named or item.name in faulted) != bool(item.unchecked), item.name


@each_paper
def test_a_general_proof_is_on_every_mdp_and_cites_only_defining_relations(paper, cases):
    """Rules such as markov-suffices, own-markov-policy and jensen are the papers' own results."""
    for theorem in paper.theorems:
        decision = decision_of(cases, theorem)
        assert isinstance(cases[theorem.case].problem.mdp, GeneralMDP)
        assert decision.word == "proved"
        assert decision.proof
        assert set(decision.relies_on) <= {rule.label for rule in general._RULES}


def test_lemma_1_and_proposition_3_start_from_the_sums_over_time(cases):
    rules = {x.claim: set(decision_of(cases, x).relies_on) for x in FIRST.theorems}
    assert rules["Lemma 1"] == {"sum-over-time", "mean-reward"}
    assert rules["Proposition 3"] == {"sum-over-time", "markov-policy"}


def test_nothing_is_called_general_or_settled_unless_it_was_proved(cases):
    def written(found):
        table = SECOND.table.model_copy(update={"cells": {"linear": SECOND.table.cells["linear"]}})
        only = {"instances": (), "errata": (), "figures": (), "table": table}
        return Companion(SECOND.model_copy(update=only), found, {}).latex()

    text = written(cases)
    assert text.count("Proved in general.") == len(SECOND.theorems)
    assert "is argued in words" not in text  # No erratum here has the mark.
    assert "equal (general proof 3) & equal (general proof 4) & equal (general proof 4)" in text
    own = cases["every-gumdp"]
    failed = replace(own, decisions=[(x, undecided("time ran out")) for x, _ in own.decisions])
    text = written({**cases, "every-gumdp": failed})
    assert "Proved in general" not in text
    assert "not settled & not settled & not settled" in text
