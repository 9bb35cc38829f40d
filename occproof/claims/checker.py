"""Check a claim against its case, and mark which of its words are labels."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from copy import copy
from typing import Self, assert_never

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.claims.abbreviations import without_abbreviations
from occproof.claims.binders import (
    BINDERS,
    RANGES,
    Aggregate,
    Member,
    Moved,
    OverParameter,
    OverPolicies,
    entry_of,
    members_of,
    moved_in,
    names_needed,
    over_policies,
    ranging_entry,
    unknown_range,
    with_parts,
    written_out,
)
from occproof.claims.labels import over_labels
from occproof.claims.shapes import MATRIX_HEADS, OF_MATRIX, TO_MATRIX, Shapes, is_matrix
from occproof.claims.sorts import Sort
from occproof.claims.terms import SIGNATURES
from occproof.decide.provers import point_at
from occproof.errors import InputError, Undecided, Undefined, unknown
from occproof.formulas.checker import CONNECTIVES, Checker, is_arithmetic
from occproof.formulas.evaluate import Evaluator
from occproof.model.mdp import END, FiniteMDP, GeneralMDP
from occproof.model.policy import free_policy, is_stationary
from occproof.model.problem import FUNCTION_AT, Problem
from occproof.model.spaces import NO_MDP, IntervalMDP, NoMDP, require_finite
from occproof.model.walk import Walk
from occproof.syntax.binders import Binder, Clause, binder_of
from occproof.syntax.tree import (
    ENTRY,
    OVER,
    SAME_MATRIX,
    Call,
    Expr,
    Label,
    Name,
    call,
    is_call,
    names_in,
    walk,
)

_USAGES = {entry.name: entry.usage for entry in BINDERS.values() if entry.usage}
_USAGES["defined"] = "defined(X)"
_STATEMENTS = {*CONNECTIVES, "compare", "defined", "psd", SAME_MATRIX}
_NOUNS = {Sort.STATE: "a state", Sort.ACTION: "an action"}
_SORTS = {"s": Sort.STATE, "a": Sort.ACTION}
_OVER_LABELS = "To add over labels, write sum(… for s in states) or sum(… for s, a in pairs)."
_UTILITIES = 'A utility is "negentropy", "kl(POLICY)", or a formula in d[s] and d[s, a].'


def _is_a_policy(name: str) -> str:
    return f"{name} is a policy, where a number is needed. Try value({name}) or mu({name})."


def _result(expr: Call) -> Sort | None:
    """Return the sort of a term or a binder, and None for any other form."""
    entry = SIGNATURES.get(expr.head) or entry_of(expr)
    return entry.result if entry else None


def is_statement(expr: Expr) -> bool:
    """Return whether an expression with no abbreviations is true or false, and not a number."""
    if not isinstance(expr, Call):
        return False
    if expr.head in ("if", "@"):
        return is_statement(expr.args[0])
    return expr.head in _STATEMENTS or _result(expr) is Sort.STATEMENT


class ClaimChecker(Checker):
    """`statement`, `quantity`, `either` and `utility` take an expression as it was typed."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.region.names)
        self.problem = problem
        self._in_utility = self._has_matrices = False
        self._is_general = isinstance(problem.mdp, GeneralMDP)
        self._places: Mapping[str, Sort] = {}
        """On a general MDP, the indices in scope that stand for a state or an action."""

    def statement(self, expr: Expr) -> Expr:
        return self.truth(self._expanded(expr))

    def quantity(self, expr: Expr) -> Expr:
        return self.number(self._expanded(expr))

    def either(self, expr: Expr) -> Expr:
        return self._either(self._expanded(expr))

    def _expanded(self, expr: Expr) -> Expr:
        """Replace abbreviations, and then write out the binders over labels."""
        expr, self.renamed = without_abbreviations(expr, self.problem, in_utility=self._in_utility)
        self._has_matrices = any(isinstance(x, Call) and x.head in MATRIX_HEADS for x in walk(expr))
        return expr if self._is_general else over_labels(expr, self.problem, self.renamed)

    @property
    def _shapes(self) -> Shapes:
        own = {*self._functions, *self.problem.functions}
        return Shapes(self, own, self._variant, self._constant)

    def _is_matrix(self, expr: Expr) -> bool:
        return self._has_matrices and is_matrix(expr, self._shapes.own)

    def _constant(self, expr: Expr) -> fmpq | None:
        values = Evaluator(point_at(), self.problem.region.names)
        names = names_in(expr)
        if is_arithmetic(expr) and not (names & self.indices or values.parameters_behind(names)):
            with suppress(Undefined, Undecided):
                return x if isinstance(x := values.number(expr), fmpq) else None
        return None

    def binding(self, *indices: str) -> Self:
        inner = super().binding(*indices)
        inner._places = {x: sort for x, sort in self._places.items() if x not in indices}
        return inner

    def number(self, expr: Expr) -> Expr:
        if self._is_matrix(expr):
            return self._shapes.number(expr)
        match expr:
            case Name(name) if name in self._places:
                found = _NOUNS[self._places[name]]
                raise InputError(f"{self.quoted(expr)} is {found}, where a number is needed.")
            case Name(name) if name in self.problem.bound_policies and name not in self.indices:
                raise InputError(_is_a_policy(self.renamed.get(name, name)))
            case Call(_, (Call("for"),)):
                return self.term(expr)
            case Call(head, args) if (
                self._is_general and (head, len(args)) in self.problem.functions
            ):
                sorts = map(_SORTS.__getitem__, self.problem.functions[head, len(args)].arguments)
                return call(FUNCTION_AT, Label(head), *map(self._place, sorts, args))
        return super().number(expr)

    def truth(self, expr: Expr) -> Expr:
        match expr:
            case Call("compare", parts) if any(map(self._is_matrix, parts)):
                return self._shapes.comparison(expr)
            case _ if self._is_matrix(expr):
                raise InputError(f"{self.quoted(expr)} is a matrix, where a statement is needed.")
            case Call("compare", (first, Name("==" | "!="), second)):
                for index, other in ((first, second), (second, first)):
                    if isinstance(index, Name) and index.text in self._places:
                        self._place(self._places[index.text], other)
                        return expr
            case Call(head, args) if (head, len(args)) in self.problem.functions:
                raise InputError(
                    f"{self.quoted(expr)} is not a statement. Compare it with something."
                )
            case Call(_, (Call("for"),)):
                return self.predicate(expr)
        return super().truth(expr)

    def _place(self, sort: Sort, arg: Expr) -> Name:
        """Check a state or an action of a general MDP, which can only be an index."""
        if isinstance(arg, Name) and arg.text in self._places:
            if self._places[arg.text] is not sort:
                found = _NOUNS[self._places[arg.text]]
                raise InputError(f"{self.quoted(arg)} is {found}, where {_NOUNS[sort]} is needed.")
            return arg
        raise InputError(
            f"{self.quoted(arg)} stands where {_NOUNS[sort]} is needed, but a general MDP has no "
            "labels. Bind it, as in all(… for s in states) or sum(… for s, a in pairs)."
        )

    def _unlisted(self, binder: Binder, check: Callable[[Self, Expr], Expr]) -> Expr:
        """Check a binder over the states or actions of a general MDP. It stays a binder."""
        inner, clauses = self, []
        for indices, domain, tests in binder.clauses:
            match domain:
                case Name(word) if word in RANGES:
                    sorts = RANGES[word]
                case Call("actions", (state,)):
                    sorts, domain = (
                        RANGES["actions"],
                        call("actions", inner._place(Sort.STATE, state)),
                    )
                case _:
                    raise unknown_range(self.quoted(domain).strip("'"))
            if not len(set(indices)) == len(indices) == len(sorts):
                raise InputError(names_needed(self.quoted(domain).strip("'"), len(sorts)))
            inner = copy(inner)
            inner._places = {**inner._places, **dict(zip(indices, sorts, strict=True))}
            clauses.append(Clause(indices, domain, tuple(map(inner.truth, tests))))
        return Binder(binder.head, check(inner, binder.body), tuple(clauses)).to_expr()

    def _either(self, expr: Expr) -> Expr:
        if self._is_matrix(expr):
            return self._shapes.checked(expr)[0]
        is_own = isinstance(expr, Call) and (expr.head, len(expr.args)) in self._shapes.own
        return self.truth(expr) if is_statement(expr) and not is_own else self.number(expr)

    def utility(self, expr: Expr) -> Expr:
        """Check an entry of [utilities]. A built-in one becomes a `Label`, or a `kl`."""
        if not self._is_general:
            require_finite(self.problem.mdp, "utilities need a finite MDP.")
        match expr:
            case Name("negentropy" | "state_negentropy" as name) if name not in self.names:
                return Label(name)
            case Call("kl", (policy,)):
                return call("kl", self.policy(policy))
            case Name(name) if name not in self.names and (name, 0) not in self.problem.definitions:
                raise InputError(f"{unknown('utility', name, ['negentropy'])} {_UTILITIES}")
        inner = self.binding()
        inner._in_utility = True
        return inner.quantity(expr)

    def unknown_name(self, name: str) -> str:
        if name in self.problem.policies:
            return _is_a_policy(name)
        for own in self.problem.functions.values():
            if own.name == name:
                return f"{name} is a function. Apply it, as in {name}({', '.join(own.arguments)})."
        return super().unknown_name(name)

    def term(self, expr: Call) -> Expr:
        if expr.head != "@" and is_statement(expr):
            raise InputError(f"{self.quoted(expr)} is true or false, where a number is needed.")
        return self._form(expr, self.number)

    def predicate(self, expr: Call) -> Expr:
        is_number = expr.head in (ENTRY, *OF_MATRIX) and expr.head != "psd"
        if is_number or _result(expr) not in (None, Sort.STATEMENT):
            raise InputError(f"{self.quoted(expr)} is not a statement. Compare it with something.")
        return self._form(expr, self.truth)

    def _form(self, expr: Call, check: Callable[[Expr], Expr]) -> Expr:
        """Check a form that only claims have. `check` is for a part with the sort of the whole."""
        entry = entry_of(expr)
        match expr:
            case Call("@", (subject, variant)):
                return call("@", check(subject), self._variant(variant))
            case Call(head) if head == ENTRY:
                return self._shapes.entry(expr)
            case Call(head) if head in OF_MATRIX:
                return self._shapes.function(expr)
            case Call(head) if optimised := over_policies(expr):
                return self._optimum(expr, optimised)
            case Call(head, (Call("for"),)) if ranging_entry(head).result is Sort.MATRIX:
                raise InputError(f"{head}(… for …) needs a written MDP, whose states are listed.")
            case Call(_, (Call("for"),)) if binder := binder_of(expr):
                is_number = ranging_entry(binder.head).result is Sort.NUMBER
                return self._unlisted(
                    binder, ClaimChecker.number if is_number else ClaimChecker.truth
                )
            case Call() if isinstance(entry, Aggregate):
                members = [
                    Member(check(x), self.truth(y), words) for x, y, words in members_of(expr)
                ]
                return written_out(entry.name, members)
            case Call("defined", (subject,)):
                inner = subject
                while is_call(inner, "@"):
                    inner = inner.args[0]
                is_policy = is_call(inner, "markov")
                return call(
                    "defined",
                    call("mu", self.policy(subject)) if is_policy else self._either(subject),
                )
            case Call(head) if (
                isinstance(entry, OverParameter)
                and not self._in_utility
                and (parts := moved_in(expr))
            ):
                for name in parts.names:
                    self._require_parameter(entry, name)
                if len(set(parts.names)) < len(parts.names):
                    raise InputError(f"{self.quoted(expr)} names a parameter twice.")
                further, tests = map(self.number, parts.further), map(self.truth, parts.tests)
                own = Moved(self.number(parts.body), parts.names, [*further], [*tests])
                return with_parts(head, own)
            case Call(head, (Call(inner),)) if inner == OVER and entry is None:
                raise InputError(
                    f"in {self.quoted(expr)}, 'for' needs a range, as in 'for s in states'. Only "
                    "sup and inf go over parameters."
                )
            case Call(head) if head in _USAGES:
                raise InputError(f"{self.quoted(expr)} is not written so. Write {_USAGES[head]}.")
        return self._applied(expr)

    def _optimum(self, expr: Call, parts: OverPolicies) -> Expr:
        """Check a binder over policies. Its policy stays a `Name`, where others become labels."""
        if isinstance(self.problem.mdp, NoMDP):
            raise InputError(f"{self.quoted(expr)} goes over policies, but {NO_MDP}.")
        inner, binder = copy(self), binder_of(expr)
        assert binder is not None
        inner.problem = self.problem.binding(parts.name, free_policy(parts.name, parts.kind))
        inner.indices = self.indices - {parts.name}
        inner._places = {x: sort for x, sort in self._places.items() if x != parts.name}
        clause = binder.clauses[0]._replace(tests=tuple(map(inner.truth, parts.tests)))
        return Binder(binder.head, inner.number(parts.body), (clause,)).to_expr()

    def _require_parameter(self, entry: OverParameter, name: str) -> None:
        meaning = self.problem.region.names.get(name)
        is_hidden = self._is_index(name) or name in self.problem.bound_policies
        fits = isinstance(meaning, Parameter) and (entry.takes_integers or not meaning.integer)
        if is_hidden or not fits:
            kind = "a parameter" if entry.takes_integers else "a real parameter"
            typed = self.renamed.get(name, name)
            raise InputError(f"{entry.name} needs {kind} with a range, and {typed} is none.")

    def _is_index(self, name: str) -> bool:
        return name in self.indices or name in self._places

    def _variant(self, expr: Expr) -> Label:
        return self._label(
            "variant", Label(expr.text) if isinstance(expr, Name) else expr, self.problem.variants
        )

    def _sorts(self, expr: Call) -> list[Sort]:
        """Return the sorts of a term's arguments, or say why `expr` is no term."""
        if expr.head == "markov":
            raise InputError(
                f"{self.quoted(expr)} is a policy. For its entries, use prob(P, s, a)."
            )
        signature = SIGNATURES.get(expr.head)
        if signature and (sorts := signature.sorts(len(expr.args))) is not None:
            return sorts
        definitions = [*self.problem.definitions, *self.problem.functions]
        for name, count in definitions:
            if name == expr.head and (count or not signature):
                raise InputError(f"{name} is defined with {count} argument(s).")
        if signature:
            raise InputError(
                f"{self.quoted(expr)} has the wrong number of arguments. Write {signature.usage}."
            )
        known = [*SIGNATURES, *_USAGES, *OF_MATRIX, *TO_MATRIX, *(name for name, _ in definitions)]
        raise self.unknown_function(expr.head, known)

    def _applied(self, expr: Call) -> Expr:
        sorts = self._sorts(expr)
        if isinstance(self.problem.mdp, NoMDP):
            raise InputError(f"{self.quoted(expr)} is a term of an MDP, but {NO_MDP}.")
        if Sort.POINT in sorts and not self.problem.mdp.has_real_states:
            raise InputError(f"{expr.head} is a term of MDPs on an interval. Here, use mu.")
        args: list[Expr] = []
        for sort, arg in zip(sorts, expr.args, strict=True):
            args.append(self._argument(sort, arg, args[-1] if args else None))
        return Call(expr.head, tuple(args))

    def _argument(self, sort: Sort, arg: Expr, previous: Expr | None) -> Expr:
        """Check an argument. `previous` is the one before it, already checked."""
        match sort:
            case Sort.NUMBER | Sort.POINT:
                return self.number(arg)
            case Sort.STATEMENT:
                return self.truth(arg)
            case Sort.MATRIX:
                return self._shapes.checked(arg)[0]
            case Sort.POLICY:
                return self.policy(arg)
            case Sort.STATIONARY_POLICY:
                policy = self.policy(arg)
                if not is_stationary(self.problem.located(policy, self.problem.mdp)[0]):
                    raise InputError(
                        f"{self.quoted(arg)} is not stationary. Did you mean markov(…) of it?"
                    )
                return policy
            case Sort.UTILITY:
                if self._in_utility:
                    raise InputError("a utility cannot be defined by way of a utility.")
                name = Label(arg.text) if isinstance(arg, Name) else arg
                return self._label("utility", name, self.problem.utilities)
            case Sort.STATE_OR_END if arg in (Name(END), Label(END)) and END not in self._places:
                return Label(END)
            case Sort.STATE | Sort.STATE_OR_END:
                return self._state(arg)
            case Sort.ACTION:
                return self._action(arg, previous)
            case _:
                assert_never(sort)

    def _state(self, arg: Expr) -> Expr:
        match mdp := self.problem.mdp:
            case FiniteMDP():
                return self._label("state", arg, mdp.effects)
            case GeneralMDP():
                return self._place(Sort.STATE, arg)
            case Walk() | IntervalMDP():
                return self.number(arg)
            case NoMDP():
                raise AssertionError("a term has been refused already")
            case _:
                assert_never(mdp)

    def _action(self, arg: Expr, state: Expr | None) -> Expr:
        match mdp := self.problem.mdp:
            case FiniteMDP():
                assert isinstance(state, Label)
                if state.text == END:
                    raise InputError("no action follows the end of the episode.")
                try:
                    return self._label("action", arg, mdp.effects[state.text])
                except InputError as error:
                    raise error.at(f"in state {state.text!r}") from None
            case GeneralMDP():
                if state == Label(END):
                    raise InputError("no action follows the end of the episode.")
                return self._place(Sort.ACTION, arg)
            case Walk():
                return self._label("action", arg, mdp.moves)
            case IntervalMDP():
                return self.number(arg)
            case NoMDP():
                raise AssertionError("a term has been refused already")
            case _:
                assert_never(mdp)

    def policy(self, expr: Expr) -> Expr:
        """Check a policy's name, under any number of `markov(…)` and `@ variant`."""
        match expr:
            case Call("markov", (inner,)):
                return call("markov", self.policy(inner))
            case Call("@", (inner, variant)):
                return call("@", self.policy(inner), self._variant(variant))
            case Name(name) if name in self.problem.bound_policies and not self._is_index(name):
                return expr
            case Name(name) | Label(name):
                return self._label("policy", Label(name), self.problem.policies)
        return self._label("policy", expr, self.problem.policies)

    def _label(self, kind: str, expr: Expr, known: Collection[str]) -> Label:
        """Check that `expr` names one of the `known` things of this kind."""
        match expr:
            case Name(name) if name in self.indices:
                typed = self.renamed.get(name, name)
                hint = f"For the {kind}, write '{typed}' in single quotes."
                raise InputError(
                    f"{typed} is the index of a sum over integers, where a {kind} is needed. "
                    + (hint if typed in known else _OVER_LABELS)
                )
            case Name(name) if name in self.names:
                hint = f" For the {kind}, write '{name}' in single quotes." if name in known else ""
                raise InputError(f"{name} is a parameter, where a {kind} is needed.{hint}")
            case Name(name) | Label(name):
                label = name
            case fmpq() if expr.q == 1:
                label = str(expr)
            case _:
                raise InputError(
                    f"{self.quoted(expr)} is no {kind}. Put a label with signs in single quotes."
                )
        if label not in known:
            raise InputError(unknown(kind, label, known))
        return Label(label)
