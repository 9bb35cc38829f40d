"""Write out a claim's abbreviations, and its sums and quantifiers over states and pairs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from flint import fmpq, fmpz

from occproof import limits
from occproof.algebra.scalar import ZERO
from occproof.decide.provers import point_at
from occproof.errors import InputError, unknown
from occproof.formulas.evaluate import Evaluator
from occproof.model.mdp import END, FiniteMDP
from occproof.model.problem import Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import FALSE, TRUE, Call, Expr, Label, Name, call, names_in, names_within

Scope = Mapping[str, Expr]

COLLECTORS = ("sum", "min", "max", "all", "any")
_DOMAINS = ("states", "pairs", "actions")


def _as_expr(label: str) -> Expr:
    """A label that is an integer may also be used as one."""
    is_integer = label.isascii() and label.isdecimal() and (label == "0" or label[0] != "0")
    return fmpq(fmpz(label)) if is_integer else Label(label)


@dataclass
class Expander:
    problem: Problem
    renamed: dict[str, str] = field(default_factory=dict)
    """For each index that had to get another name, the one that the user wrote."""
    _work: Iterator[int] = field(default_factory=count)

    def __call__(self, expr: Expr, scope: Scope, guard: bool = False) -> Expr:
        """In a `guard`, integer labels are compared at once too."""
        if next(self._work) > limits.EXPANDED_NODES:
            raise InputError(f"written out, it is past the limit of {limits.EXPANDED_NODES} parts.")
        definitions = self.problem.definitions
        match expr:
            case Name(name) if name in scope:
                return scope[name]
            case Name(name) if (name, 0) in definitions:
                return self(definitions[name, 0].body, {})
            case Call(head, (Call("for", (body, *clauses)),)):
                return self._collected(head, body, clauses, scope)
            case Call(head, args) if (head, len(args)) in definitions:
                own = definitions[head, len(args)]
                return self(
                    own.body,
                    {
                        x: self._passed(arg, scope)
                        for x, arg in zip(own.arguments, args, strict=True)
                    },
                )
            case Call("sum", (body, Name(index), first, last)):
                # The index must not capture a name that an abbreviation or an argument brings.
                fresh, taken = index, self._brought | names_within(scope)
                while fresh in taken or (
                    fresh != index and fresh in {*names_in(body), *self.problem.region.names}
                ):
                    fresh += "_"
                if fresh != index:
                    self.renamed[fresh] = index
                return call(
                    "sum",
                    self(body, {**scope, index: Name(fresh)}),
                    Name(fresh),
                    self(first, scope),
                    self(last, scope),
                )
            case Call("compare", parts):
                return self._compared(
                    [x if i % 2 else self(x, scope) for i, x in enumerate(parts)], guard
                )
            case Call("if", (chosen, test, other)):
                own_test = self(test, scope, True)
                if own_test in (TRUE, FALSE):
                    return self(chosen if own_test == TRUE else other, scope)
                return call("if", self(chosen, scope), own_test, self(other, scope))
            case Call("and" | "or" as head, operands):
                return self._joined(head, operands, scope, guard)
            case Call("not", (operand,)):
                own_test = self(operand, scope, guard)
                return (
                    FALSE
                    if own_test == TRUE
                    else TRUE
                    if own_test == FALSE
                    else call("not", own_test)
                )
            case Call(head, args):
                return Call(head, tuple(self(arg, scope) for arg in args))
        return expr

    def _passed(self, argument: Expr, scope: Scope) -> Expr:
        """Mark a bare label as one, since the abbreviation may compare it with another."""
        own = self(argument, scope)
        is_bare = isinstance(argument, Name) and argument.text not in scope and own == argument
        if is_bare and isinstance(self.problem.mdp, FiniteMDP):
            name = text(argument)
            if name in self._labels and name not in self.problem.region.names:
                return Label(name)
        return own

    def _joined(self, head: str, operands: Sequence[Expr], scope: Scope, guard: bool) -> Expr:
        """Stop where a comparison of labels settles it: what follows may name a missing pair."""
        neutral, kept = TRUE if head == "and" else FALSE, []
        for operand in operands:
            if (own := self(operand, scope, guard)) != neutral:
                kept.append(own)
                if own in (TRUE, FALSE):
                    break
        return Call(head, tuple(kept)) if len(kept) > 1 else kept[0] if kept else neutral

    def _compared(self, parts: Sequence[Expr], scoped: bool) -> Expr:
        """Settle `s == low` and `a != 2`, where one side is a label."""
        mdp, sides = self.problem.mdp, parts[::2]
        if scoped and all(isinstance(x, fmpq) for x in sides):
            return TRUE if Evaluator(point_at(), {}).truth(Call("compare", tuple(parts))) else FALSE
        labelled = isinstance(mdp, FiniteMDP) and any(isinstance(x, Label) for x in sides)
        if not labelled or len(parts) != 3 or parts[1] not in (Name("=="), Name("!=")):
            return Call("compare", tuple(parts))
        known, labels = self._labels, []
        for x in sides:
            if isinstance(x, Name) and x.text in self.problem.region.names:
                raise InputError(f"{x.text} is a parameter, and is compared with a label.")
            labels.append(x.text if isinstance(x, Name | Label) else text(x))
            if labels[-1] not in known:
                raise InputError(unknown("state or action", labels[-1], known))
        return TRUE if (labels[0] == labels[1]) == (parts[1] == Name("==")) else FALSE

    @cached_property
    def _brought(self) -> set[str]:
        """The names in all abbreviations, but for their own arguments."""
        bodies = self.problem.definitions.values()
        return set().union(*(names_in(own.body) - set(own.arguments) for own in bodies))

    @cached_property
    def _labels(self) -> dict[str, None]:
        mdp = self.problem.mdp
        assert isinstance(mdp, FiniteMDP)
        return dict.fromkeys([END, *(label for pair in mdp.pairs() for label in pair)])

    def _domain(self, domain: Expr, scope: Scope) -> Sequence[Sequence[str]]:
        mdp = self.problem.mdp
        if not isinstance(mdp, FiniteMDP):
            raise InputError("states and pairs can be listed only in a finite MDP.")
        match domain:
            case Name("states"):
                return [[state] for state in mdp.effects]
            case Name("pairs"):
                return mdp.pairs()
            case Name("actions"):
                return [[action] for action in dict.fromkeys(action for _, action in mdp.pairs())]
            case Call("actions", (state,)):
                own = self(state, scope)
                label = own.text if isinstance(own, Name | Label) else text(own)
                if label not in mdp.effects:
                    raise InputError(unknown("state", label, mdp.effects))
                return [[action] for action in mdp.effects[label]]
        raise InputError(unknown("range", text(domain), _DOMAINS))

    def _members(
        self, clauses: Sequence[Expr], scope: Scope, tests: Sequence[Expr], words: Sequence[str]
    ) -> Iterator[tuple[Scope, Expr, str]]:
        """Yield the scope of each member, its condition, and how to name it."""
        if not clauses:
            yield (
                scope,
                Call("and", tuple(tests)) if len(tests) > 1 else tests[0] if tests else TRUE,
                ", ".join(words),
            )
            return
        assert isinstance(clauses[0], Call)
        variables, domain, *conditions = clauses[0].args
        assert isinstance(variables, Call)
        names = [text(name) for name in variables.args]
        for labels in self._domain(domain, scope):
            if len(set(names)) != len(labels):
                raise InputError(
                    f"each of {text(domain)} takes {len(labels)} name(s), as in 'for s in states' "
                    "or 'for s, a in pairs'."
                )
            inner = {**scope, **dict(zip(names, map(_as_expr, labels), strict=True))}
            if (test := self._joined("and", conditions, inner, True)) != FALSE:
                named = [
                    f"{x} = {text.label(label)}" for x, label in zip(names, labels, strict=True)
                ]
                yield from self._members(
                    clauses[1:], inner, [*tests, *[test] * (test != TRUE)], [*words, *named]
                )

    def _collected(self, head: str, body: Expr, clauses: Sequence[Expr], scope: Scope) -> Expr:
        if head not in COLLECTORS:
            raise InputError(f"'for' goes inside one of {', '.join(COLLECTORS)}, and not {head}.")
        members = [
            (self(body, inner), test, words)
            for inner, test, words in self._members(clauses, scope, [], [])
        ]
        if head != "sum":
            return Call(
                f"{head} of",
                tuple(call("member", x, test, Label(words)) for x, test, words in members),
            )
        terms = [x if test == TRUE else call("if", x, test, ZERO) for x, test, _ in members]
        return Call("+", tuple(terms)) if terms else ZERO
