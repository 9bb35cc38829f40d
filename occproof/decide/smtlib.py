"""Questions in SMT-LIB's text, and z3's answers. This is the only place where z3 is called."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from flint import fmpq


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """A real number or a truth value.

    >>> (2 * Term("x") >= fmpq(-1, 3)).text
    '(>= (* 2.0 x) (- (/ 1.0 3.0)))'
    """

    text: str

    def __bool__(self) -> NoReturn:
        raise TypeError("only the solver can tell whether a term is true")

    def __neg__(self) -> Term:
        return applied("-", self)

    def __add__(self, other: Operand) -> Term:
        return applied("+", self, other)

    def __radd__(self, other: Operand) -> Term:
        return applied("+", other, self)

    def __sub__(self, other: Operand) -> Term:
        return applied("-", self, other)

    def __rsub__(self, other: Operand) -> Term:
        return applied("-", other, self)

    def __mul__(self, other: Operand) -> Term:
        return applied("*", self, other)

    def __rmul__(self, other: Operand) -> Term:
        return applied("*", other, self)

    def __truediv__(self, other: Operand) -> Term:
        return applied("/", self, other)

    def __pow__(self, exponent: int) -> Term:
        if exponent <= 1:  # z3 gives 0^0 no value.
            return self if exponent else number(1)
        return applied("^", self, exponent)

    def __lt__(self, other: Operand) -> Term:
        return applied("<", self, other)

    def __le__(self, other: Operand) -> Term:
        return applied("<=", self, other)

    def __gt__(self, other: Operand) -> Term:
        return applied(">", self, other)

    def __ge__(self, other: Operand) -> Term:
        return applied(">=", self, other)

    def __eq__(self, other: Operand) -> Term:  # type: ignore[override]
        return applied("=", self, other)

    def __ne__(self, other: Operand) -> Term:  # type: ignore[override]
        return ~(self == other)

    def __and__(self, other: Term) -> Term:
        return applied("and", self, other)

    def __or__(self, other: Term) -> Term:
        return applied("or", self, other)

    def __invert__(self) -> Term:
        return applied("not", self)


Operand = Term | fmpq | int

TRUE, FALSE = Term("true"), Term("false")


def number(x: fmpq | int) -> Term:
    x = fmpq(x)
    size = f"{abs(x.p)}.0" if x.q == 1 else f"(/ {abs(x.p)}.0 {x.q}.0)"
    return Term(f"(- {size})" if x < 0 else size)


def applied(head: str, *operands: Operand) -> Term:
    """Return the term that applies an SMT-LIB operator."""
    texts = (x.text if isinstance(x, Term) else number(x).text for x in operands)
    return Term(f"({head} {' '.join(texts)})")


def implies(premise: Term, conclusion: Term) -> Term:
    return applied("=>", premise, conclusion)


def either_of(test: Term, chosen: Term, other: Term) -> Term:
    return applied("ite", test, chosen, other)


class RealRoot(NamedTuple):
    """A root of the polynomial with these coefficients, lowest first."""

    polynomial: list[fmpq]
    near: fmpq


class Question:
    """Whether some values of the declared variables make all the assertions true."""

    def __init__(self) -> None:
        self._sorts: dict[str, str] = {}
        self._assertions: list[Term] = []
        self._solver: Any = None

    def declare(self, sort: str) -> Term:
        """Return a new variable of the sort "Real", "Int" or "Bool". An integer comes as a real."""
        name = f"v{len(self._sorts)}"
        self._sorts[name] = sort
        return Term(f"(to_real {name})" if sort == "Int" else name)

    def add(self, assertions: Iterable[Term]) -> None:
        self._assertions += list(assertions)  # Making one may add others.

    def solve(self, seconds: float) -> bool | None:
        """Return whether there is a solution, or None if z3 cannot tell in the time."""
        import z3

        lines = [f"(declare-const {name} {sort})" for name, sort in self._sorts.items()]
        lines += [f"(assert {assertion.text})" for assertion in self._assertions]
        self._solver = z3.Solver() if "Int" in self._sorts.values() else z3.SolverFor("QF_NRA")
        self._solver.set(timeout=int(seconds * 1000), ctrl_c=False)
        self._solver.add(z3.parse_smt2_string("\n".join(lines)))
        answer = _check_interruptibly(self._solver)
        return True if answer == z3.sat else False if answer == z3.unsat else None

    def value(self, variable: Term) -> fmpq | RealRoot:
        """Return a variable's value in the solution that `solve` found."""
        import z3

        name = variable.text.removeprefix("(to_real ").removesuffix(")")
        constant = z3.Int(name) if self._sorts[name] == "Int" else z3.Real(name)
        found = self._solver.model().eval(constant, model_completion=True)
        if z3.is_algebraic_value(found):
            polynomial = [fmpq(c.as_string()) for c in found.poly()]
            return RealRoot(polynomial, fmpq(found.approx(30).as_string()))
        return fmpq(found.as_string())


def _check_interruptibly(solver: Any) -> Any:
    """Run the solver on another thread, so that this one can take Ctrl-C and stop it.

    The solver must have `ctrl_c` off: z3's own handler swallows the signal, and answers "unknown".
    """
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(solver.check).result()
        except BaseException:
            solver.interrupt()
            raise
