"""Check a claim against its case, and mark which of its words are labels."""

from collections.abc import Callable, Collection

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.claims.expand import Expander
from occproof.claims.terms import OF_INTERVALS, TERMS, Term
from occproof.errors import InputError, unknown
from occproof.formulas.checker import Checker
from occproof.model.mdp import END, FiniteMDP
from occproof.model.policy import is_stationary
from occproof.model.problem import Problem
from occproof.model.spaces import IntervalMDP, Walk
from occproof.syntax.tree import Call, Expr, Label, Name, call, is_call

_STATEMENTS = {"and", "or", "not", "compare", "true", "false", "all of", "any of", "defined"}
_USAGES = {
    "diff": "diff(X, parameter), in a claim",
    "defined": "defined(X)",
    "all": "all(statement for s in states)",
    "any": "any(statement for s in states)",
}
_OVER_LABELS = "To add over labels, write sum(… for s in states) or sum(… for s, a in pairs)."
_UTILITIES = 'A utility is "negentropy", "kl(POLICY)", or a formula in d[s] and d[s, a].'


def is_statement(expr: Expr) -> bool:
    if not isinstance(expr, Call):
        return False
    if expr.head in ("if", "@"):
        return is_statement(expr.args[0])
    term = TERMS.get(expr.head)
    return term.is_predicate if term else expr.head in _STATEMENTS


class ClaimChecker(Checker):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.region.names)
        self.problem = problem
        self._in_utility = False

    def statement(self, expr: Expr) -> Expr:
        return self.truth(self._expanded(expr))

    def quantity(self, expr: Expr) -> Expr:
        return self.number(self._expanded(expr))

    def either(self, expr: Expr) -> Expr:
        return self._either(self._expanded(expr))

    def _expanded(self, expr: Expr) -> Expr:
        expander = Expander(self.problem)
        self.renamed = expander.renamed
        return expander(expr, {})

    def _either(self, expr: Expr) -> Expr:
        return self.truth(expr) if is_statement(expr) else self.number(expr)

    def utility(self, expr: Expr) -> Expr:
        if not isinstance(self.problem.mdp, FiniteMDP):
            raise InputError("utilities need a finite MDP.")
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
            return f"{name} is a policy, where a number is needed. Try value({name}) or mu({name})."
        return super().unknown_name(name)

    def term(self, expr: Call) -> Expr:
        if expr.head != "@" and is_statement(expr):
            raise InputError(f"{self.quoted(expr)} is true or false, where a number is needed.")
        return self._form(expr, self.number)

    def predicate(self, expr: Call) -> Expr:
        if expr.head in {*TERMS, "diff", "min of", "max of"} and not is_statement(expr):
            raise InputError(f"{self.quoted(expr)} is not a statement. Compare it with something.")
        return self._form(expr, self.truth)

    def _form(self, expr: Call, check: Callable[[Expr], Expr]) -> Expr:
        match expr:
            case Call("@", (subject, variant)):
                return call("@", check(subject), self._variant(variant))
            case Call("min of" | "max of" | "all of" | "any of", members):
                parts = (member.args for member in members if isinstance(member, Call))
                return Call(
                    expr.head,
                    tuple(
                        call("member", check(x), self.truth(test), words)
                        for x, test, words in parts
                    ),
                )
            case Call("defined", (subject,)):
                inner = subject
                while is_call(inner, "@"):
                    inner = inner.args[0]
                is_policy = is_call(inner, "markov")
                return call(
                    "defined",
                    call("mu", self.policy(subject)) if is_policy else self._either(subject),
                )
            case Call("diff", (subject, Name(name))) if not self._in_utility:
                meaning = self.problem.region.names.get(name)
                if name in self.indices or not isinstance(meaning, Parameter) or meaning.integer:
                    raise InputError(
                        f"diff needs a real parameter with a range, and {name} is none."
                    )
                return call("diff", self.number(subject), Name(name))
            case Call(head) if head in _USAGES:
                raise InputError(f"{self.quoted(expr)} is not written so. Write {_USAGES[head]}.")
        self._looked_up(expr)
        return self._applied(expr)

    def _variant(self, expr: Expr) -> Label:
        return self._label(
            "variant", Label(expr.text) if isinstance(expr, Name) else expr, self.problem.variants
        )

    def _looked_up(self, expr: Call) -> Term:
        if expr.head == "markov":
            raise InputError(
                f"{self.quoted(expr)} is a policy. For its entries, use prob(P, s, a)."
            )
        if expr.head.endswith("[]") and not (self._in_utility and expr.head in TERMS):
            raise InputError(
                f"{self.quoted(expr)} has square brackets, which only d[s] and d[s, a] have, in "
                "[utilities]."
            )
        if expr.head not in TERMS:
            for own in self.problem.definitions.values():
                if own.name == expr.head:
                    raise InputError(
                        f"{own.name} is defined with {len(own.arguments)} argument(s)."
                    )
            raise self.unknown_function(
                expr.head, [*TERMS, *_USAGES, *(name for name, _ in self.problem.definitions)]
            )
        return TERMS[expr.head]

    def _applied(self, expr: Call) -> Expr:
        term = TERMS[expr.head]
        signature = term.signature(len(expr.args))
        if signature is None:
            raise InputError(
                f"{self.quoted(expr)} has the wrong number of arguments. Write {term.usage}."
            )
        if expr.head in OF_INTERVALS and not isinstance(self.problem.mdp, IntervalMDP):
            raise InputError(f"{expr.head} is a term of MDPs on an interval. Here, use mu.")
        args: list[Expr] = []
        for kind, arg in zip(signature, expr.args, strict=True):
            args.append(self._argument(kind, arg, args[-1] if args else None))
        return Call(expr.head, tuple(args))

    def _argument(self, kind: str, arg: Expr, previous: Expr | None) -> Expr:
        mdp = self.problem.mdp
        if kind in "PT":
            policy = self.policy(arg)
            if kind == "T" and not is_stationary(self.problem.located(policy, mdp)[0]):
                raise InputError(
                    f"{self.quoted(arg)} is not stationary. Did you mean markov(…) of it?"
                )
            return policy
        if kind == "f":
            if self._in_utility:
                raise InputError("a utility cannot be defined by way of a utility.")
            name = Label(arg.text) if isinstance(arg, Name) else arg
            return self._label("utility", name, self.problem.utilities)
        if kind == "e" and arg in (Name(END), Label(END)):
            return Label(END)
        if isinstance(mdp, Walk | IntervalMDP):
            if kind == "a" and isinstance(mdp, Walk):
                return self._label("action", arg, mdp.moves)
            return self.number(arg)
        effects = mdp.effects
        if kind in "se":
            return self._label("state", arg, effects)
        if kind == "a":
            assert isinstance(previous, Label)
            if previous.text == END:
                raise InputError("no action follows the end of the episode.")
            try:
                return self._label("action", arg, effects[previous.text])
            except InputError as error:
                raise error.at(f"in state {previous.text!r}") from None
        return self.number(arg)

    def policy(self, expr: Expr) -> Expr:
        match expr:
            case Call("markov", (inner,)):
                return call("markov", self.policy(inner))
            case Call("@", (inner, variant)):
                return call("@", self.policy(inner), self._variant(variant))
            case Name(name) | Label(name):
                return self._label("policy", Label(name), self.problem.policies)
        return self._label("policy", expr, self.problem.policies)

    def _label(self, kind: str, expr: Expr, known: Collection[str]) -> Label:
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
