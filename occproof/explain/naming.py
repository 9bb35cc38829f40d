"""Make steps ready to print: shorten their formulas, and give each thing a letter of its own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from flint import fmpq

from occproof.claims.notation import LETTERS, NAMED_POLICY
from occproof.explain.parts import parts_in, signed
from occproof.explain.shortening import EULER, Shortening, with_powers_of_e
from occproof.model.derivation import (
    Equation,
    Heading,
    Paragraph,
    PolicyDerivation,
    Step,
    formulas_in,
    say,
    with_formulas,
)
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.problem import Problem
from occproof.model.spelling import as_name, names_of_symbols
from occproof.model.users_names import users_names
from occproof.syntax.letters import look
from occproof.syntax.names import Supply, name_of, nodes, printed, respelt, rewritten
from occproof.syntax.notation import is_negative
from occproof.syntax.parser import parse
from occproof.syntax.tree import (
    Call,
    Expr,
    Label,
    Name,
    Quantity,
    call,
    names_in,
    names_within,
    negated,
)

_HERE = "Here "
_ROOM = 54
"""In digits. A fraction this wide fits on the line of a one-column paper."""
_ALWAYS = ("mu", "trans")
_ON_FINITE_MDPS = (*_ALWAYS, "reward", "value", "V", "Q", "d")
"""The terms whose letters are kept for them all through a document, used or not."""


def taken_names(problem: Problem) -> set[str]:
    """Return the names that the case gives to things, and those that its symbols look like."""
    return users_names(problem).all | names_of_symbols(problem.spellings)


def discount_name(problem: Problem) -> str | None:
    """Return the parameter on which the discount depends, if there is just one."""
    names = names_in(problem.mdp.discount)
    return names.pop() if len(names) == 1 else None


def _indices(problem: Problem) -> set[str]:
    """Return the names in claims and abbreviations, among which are their own indices."""
    typed = [parse(x) for claim in problem.claims for x in (claim.that, *claim.assume)]
    arguments = {x for each in problem.definitions.values() for x in each.arguments}
    return names_within((typed, problem.definitions)) | arguments


def _supply(problem: Problem, own: Mapping[str, str], indices: set[str]) -> Supply:
    supply = Supply(taken_names(problem))
    for term, name in problem.term_names.items():
        if term in LETTERS:
            supply.identify(LETTERS[term][0], name)
    # A claim's own indices matter only to the letters that can stand inside a claim.
    kept = _ON_FINITE_MDPS if isinstance(problem.mdp, FiniteMDP | GeneralMDP) else _ALWAYS
    supply.reserve([LETTERS[term][0] for term in kept], avoiding=indices)
    if "prob" not in problem.term_names and _is_pi_for_policies(problem):
        supply.identify(NAMED_POLICY, NAMED_POLICY)
    supply.reserve([NAMED_POLICY], subscripted=[NAMED_POLICY])
    for name, users in own.items():
        supply.identify(name, users)
    return supply


def _is_pi_for_policies(problem: Problem) -> bool:
    """Return whether π with a policy's name below it can be taken for nothing else."""
    others = taken_names(problem) - problem.policies.keys()
    twins = {look(f"π_{name}") for name in problem.policies} & {*map(look, problem.policies)}
    return not twins and "π" not in {*problem.spellings, *(look(x)[0] for x in others)}


def _in_users_symbols(problem: Problem, expr: Expr) -> Expr:
    """Use the symbols that the case gives to policies, and to terms that have no letter."""
    match expr:
        case Quantity(letter, lower=Label(name)) if letter == NAMED_POLICY:
            if name in problem.spellings and not problem.spellings[name].is_word:
                return replace(expr, letter=name, lower=None)
        case Call(head, args) if head in problem.term_names and head not in LETTERS:
            return Quantity(problem.term_names[head], args)
    return expr


def _explained(problem: Problem, steps: list[Step], supply: Supply) -> list[Step]:
    """Say what each standing letter that had to change stands for, where it is first needed."""
    changed = {
        new: f" stands for {meaning}, since the case has its own {printed(usual)}."
        for term, (usual, meaning) in LETTERS.items()
        if term not in problem.term_names
        if printed(new := supply.settled(usual)) != printed(usual)
    }
    result: list[Step] = []
    place = 0
    for step in steps:
        result.append(step)
        place = len(result) if isinstance(step, Heading) else place
        for node in (x for formula in formulas_in(step) if changed for x in nodes(formula)):
            if (name := name_of(node)) and name in changed:
                result.insert(place, say(_HERE, Quantity(name), changed.pop(name)))
                place += 1
    return result


def explained_once(steps: Iterable[Step]) -> Iterator[Step]:
    """Join parts that were named one by one, and say only once what a changed letter stands for."""
    said: set[Step] = set()
    for step in steps:
        if isinstance(step, Paragraph) and step.words[:1] == (_HERE,):
            if step in said:
                continue
            said.add(step)
        yield step


def _with_sign_in_front(expr: Expr) -> Expr:
    """The parser reads -3*c as (-3)*c, which nobody writes."""
    match expr:
        case Call("*", ((fmpq() | Call("neg", (Name(),))) as first, *rest)) if is_negative(first):
            return negated(call("*", negated(first), *rest))
    return expr


def _shortened(problem: Problem, steps: list[Step]) -> list[Step]:
    """Name the long parts of equations, and define each after its first use."""
    sides = [side for step in steps if isinstance(step, Equation) for side in step.sides]
    # The argument of an abbreviation may hide a parameter.
    heads = (x for x in sides if isinstance(x, Quantity))
    hidden = names_within([x.args for x in heads if (x.letter, len(x.args)) in problem.definitions])
    short = Shortening(sides, {*problem.region.names} - hidden, discount_name(problem), _ROOM)
    pending, defined = iter(short.formulas), set[Expr]()
    result: list[Step] = []
    for _, run in groupby(steps, type):
        used: list[Expr] = []
        for step in run:
            if isinstance(step, Equation):
                step = replace(step, sides=tuple(next(pending) for _ in step.sides))
                used += step.sides
            result.append(step)
        if new := [x for x in short.needed_by(used) if x not in defined]:
            result += [say("where"), *(Equation((x, short.definitions[x])) for x in new)]
            defined.update(new)
    return result


def _named(
    problem: Problem, steps: Iterable[Step], own: Mapping[str, str]
) -> tuple[list[Step], Supply]:
    indices = _indices(problem)
    has_e = look("e") in map(look, taken_names(problem) | indices)

    # An index gives way to a symbol that looks like it, by becoming a letter of ours.
    symbols = {look(as_name(own, bare=False)) for own in problem.spellings.values()}
    symbols |= {*map(look, problem.term_names.values())}
    ours = {x: f"#{x}:index {x}" for x in indices - users_names(problem).all if look(x) in symbols}

    def in_notation(formula: Expr) -> Expr:
        formula = respelt(formula, lambda x: ours.get(x, x)) if ours else formula
        formula = rewritten(formula, lambda x: _in_users_symbols(problem, _with_sign_in_front(x)))
        return formula if has_e else with_powers_of_e(formula)

    steps = _shortened(problem, [with_formulas(step, in_notation) for step in steps])
    supply = _supply(problem, own, indices)
    supply.reserve([] if has_e else [EULER.text])
    kinds = {x.letter: None for x in parts_in(steps)}
    supply.reserve(kinds, subscripted=kinds)
    supply.admit(x for step in steps for x in formulas_in(step))
    steps = [with_formulas(step, supply) for step in steps]
    return _explained(problem, signed(steps) if kinds else steps, supply), supply


def named(problem: Problem, steps: Iterable[Step]) -> list[Step]:
    """Return a part of a document about this case, ready to print.

    Long equations are shortened, and followed by "where" and the definitions of their parts.
    """
    return _named(problem, steps, {})[0]


def named_account(
    problem: Problem, account: PolicyDerivation, own: Mapping[str, str]
) -> PolicyDerivation:
    """`own` maps names of ours to the user's names for the same things."""
    steps, supply = _named(problem, account.steps, own)

    def table(values: Mapping[tuple[str, ...], Expr]) -> dict[tuple[str, ...], Expr]:
        supply.admit(values.values())
        return {place: supply(x) for place, x in values.items()}

    parts = (
        replace(x, occupancy=table(x.occupancy), markov=table(x.markov)) for x in account.parts
    )
    return PolicyDerivation(account.policy, tuple(steps), tuple(parts))
