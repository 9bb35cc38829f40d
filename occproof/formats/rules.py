"""Read a rule for a finite MDP: a law on the actions of every state."""

from collections.abc import Collection, Mapping

from occproof.errors import InputError, unknown
from occproof.formats.diagnostics import Place
from occproof.formats.reader import Reader, known_label, label, labelled
from occproof.model.mdp import Distribution, FiniteMDP
from occproof.model.policy import DecisionRule, UniformRule, uniform_distribution

UNIFORM = "uniform"


def read_rule(raw: object, place: Place, mdp: FiniteMDP, reader: Reader) -> DecisionRule:
    """Read a table by states, or one row for all. "*" covers the other states with a choice."""
    rule = dict(UniformRule(mdp))
    table = labelled(raw) if isinstance(raw, Mapping) else {"*": raw}
    everywhere = {action: None for actions in mdp.effects.values() for action in actions}
    for state in [key for key in table if key != "*"]:
        with reader.faults.at(*place, state):
            if state not in mdp.effects and state in everywhere:
                raise InputError(
                    f"{state!r} is an action, and a rule's keys are states. For the same "
                    'distribution in every state, write { "*" = { … } }.'
                )
            actions = mdp.effects[known_label("state", state, mdp.effects)]
            rule[state] = read_row(table[state], actions, reader)
    open_states = [s for s, actions in mdp.effects.items() if s not in table and len(actions) > 1]
    place_of_others = (*place, "*") if isinstance(raw, Mapping) and "*" in table else place
    with reader.faults.at(*place_of_others):
        if "*" not in table:
            if open_states:
                raise InputError(
                    f'state {open_states[0]!r} has several actions, and no entry or "*".'
                )
        elif table["*"] != UNIFORM or UNIFORM in everywhere:
            law = read_row(table["*"], everywhere, reader)
            for state in open_states:
                if missing := [action for action in law if action not in mdp.effects[state]]:
                    raise InputError(
                        f"in state {state!r}: {unknown('action', missing[0], mdp.effects[state])}"
                    )
                rule[state] = law
    return rule


def read_row(raw: object, actions: Collection[str], reader: Reader) -> Distribution:
    """Read a distribution over actions: one action, "uniform", or a table."""
    if isinstance(raw, Mapping) or label(raw) != UNIFORM:
        return reader.law(raw, "action", actions)
    if UNIFORM in actions:
        raise InputError(
            '"uniform" is also an action here. Write its probabilities out in a table.'
        )
    return uniform_distribution(tuple(actions))
