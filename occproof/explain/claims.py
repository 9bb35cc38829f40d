"""What a report adds to a derivation: claims with their verdicts, and a diagram of the MDP."""

from collections.abc import Iterator

from occproof.algebra.notation import text
from occproof.algebra.parser import parse
from occproof.algebra.scalar import ONE
from occproof.algebra.syntax import Label, Name, compare, is_call
from occproof.claims.verdict import Decision
from occproof.explain.terms import typeset, variables_of
from occproof.model.derivation import Diagram, Prose, Statement, joined, listed, say
from occproof.model.mdp import END, FiniteMDP
from occproof.model.problem import Claim, Problem

_MOST_NODES, _MOST_ARROWS, _LONGEST_NAME, _LONGEST_CHANCE = 6, 14, 14, 14


def _code(words: str) -> Prose:
    return (typeset(parse(words), "sa"),)


VERDICTS = say(
    "Proved means true at every point of the parameter region, in the MDP that is stated. That is "
    "not a proof of a general theorem. Refuted means false, and undefined means without a value, "
    "at an exact point that was solved afresh."
)
NOTATION = say(
    "The occupancy of a policy is ", *_code("mu(pi, s, a)"), ", its value is ",
    *_code("value(pi)"), ", and its Markov policy is ", *_code("markov(pi)"), ". ", *VERDICTS.words,
)  # fmt: skip


def statement(problem: Problem, claim: Claim, decision: Decision) -> Statement:
    known = variables_of(problem)
    tree = parse(claim.that)
    point = [compare(Name(name), "==", x) for name, x in (decision.witness or {}).items()]
    remark = decision.account or (decision.reason,) * bool(decision.reason)
    if remark:
        remark = (*(("At ", *listed(point), ": ") if point else ("Reason: ",)), *remark, ".")
    if decision.status == "unexpected":
        remark = (*remark, *[" "] * bool(remark), f"It was expected to be {claim.expected}.")
    given = [typeset(x, known) for x in claim.typed_assumptions]
    return Statement(
        decision.word,
        decision.status,
        claim.name or "",
        ("assuming ", *listed(given)) if given else (),
        tuple(typeset(x, known) for x in (tree.args if is_call(tree, "and") else [tree])),
        remark,
    )


def diagram(problem: Problem) -> Iterator[Diagram]:
    mdp = problem.mdp
    if not isinstance(mdp, FiniteMDP) or len(mdp.effects) > _MOST_NODES:
        return
    arrows: dict[tuple[str, str], list[Prose]] = {}
    for state, action in mdp.pairs():
        for target, x in mdp.effects[state][action].moves.items():
            chance: Prose = (
                () if x == ONE else (": ", x if len(text(x)) <= _LONGEST_CHANCE else "…")
            )
            arrows.setdefault((state, target), []).append((Label(action), *chance))
    names = [label for pair in mdp.pairs() for label in pair]
    if len(arrows) > _MOST_ARROWS or max(map(len, names)) > _LONGEST_NAME:
        return
    labels = {
        ends: tuple(own) if any(len(x) > 1 for x in own) or len(own) > 2 else (joined(own, ", "),)
        for ends, own in arrows.items()
    }
    if max(map(len, labels.values())) <= 4:
        nodes = [*mdp.effects, *[END] * any(target == END for _, target in arrows)]
        yield Diagram(tuple(nodes), tuple(mdp.start), labels)
