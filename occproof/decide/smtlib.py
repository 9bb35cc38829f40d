"""Questions in SMT-LIB's text, and z3's answers. This is the only place where z3 is called."""

from __future__ import annotations

import _thread
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from queue import SimpleQueue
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


Solution = dict[str, fmpq | RealRoot]


class Question:
    """Whether some values of the declared variables make all the assertions true."""

    def __init__(self) -> None:
        self._sorts: dict[str, str] = {}
        self._assertions: list[Term] = []
        self._solution: Solution = {}

    def declare(self, sort: str) -> Term:
        """Return a new variable of the sort "Real", "Int" or "Bool". An integer comes as a real."""
        name = f"v{len(self._sorts)}"
        self._sorts[name] = sort
        return Term(f"(to_real {name})" if sort == "Int" else name)

    def add(self, assertions: Iterable[Term]) -> None:
        self._assertions += list(assertions)  # Making one may add others.

    def solve(self, seconds: float, wanted: Iterable[Term] = ()) -> bool | None:
        """Return whether there is a solution, or None if z3 cannot tell in the time.

        If there is, `value` gives that of each `wanted` variable.
        """
        lines = [f"(declare-const {name} {sort})" for name, sort in self._sorts.items()]
        lines += [f"(assert {assertion.text})" for assertion in self._assertions]
        call = _Call(self._sorts, "\n".join(lines), seconds, [*map(_name_of, wanted)])
        answer, self._solution = call.result()
        return answer

    def value(self, variable: Term) -> fmpq | RealRoot | None:
        """Return a variable's value in the solution that `solve` found, if z3 worked it out."""
        return self._solution.get(_name_of(variable))


def _name_of(variable: Term) -> str:
    return variable.text.removeprefix("(to_real ").removesuffix(")")


_ONE_CALL_AT_A_TIME = threading.Lock()


class _Call:
    """One question to z3, whose objects are all made, used and freed on a thread of their own.

    The main thread is then free to take Ctrl-C. z3's bindings count references by hand, so an
    exception from a signal inside them, or a finaliser that runs during a search, corrupts memory.
    """

    def __init__(
        self, sorts: Mapping[str, str], text: str, seconds: float, wanted: list[str]
    ) -> None:
        self._sorts, self._text, self._seconds, self._wanted = sorts, text, seconds, wanted
        self._solver: Any = None
        self._is_cancelled, self._stopping = False, threading.Lock()

    def result(self) -> tuple[bool | None, Solution]:
        outcomes: SimpleQueue[tuple[bool | None, Solution] | BaseException] = SimpleQueue()
        try:
            # A `Thread` or a future waits in Python code, where Ctrl-C can leave a lock held.
            _thread.start_new_thread(lambda: outcomes.put(self._outcome()), ())
            outcome = outcomes.get()
        except BaseException:
            self._cancel()
            raise
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _cancel(self) -> None:
        """Return once z3 has stopped. It ignores an interruption that comes before its search."""
        self._is_cancelled = True
        while _ONE_CALL_AT_A_TIME.locked():
            with self._stopping:
                if self._solver is not None:
                    self._solver.interrupt()
            time.sleep(0.001)

    def _outcome(self) -> tuple[bool | None, Solution] | BaseException:
        with _ONE_CALL_AT_A_TIME:
            try:
                return (None, {}) if self._is_cancelled else self._answer()
            except BaseException as error:
                return error
            finally:
                with self._stopping:
                    self._solver = None

    def _answer(self) -> tuple[bool | None, Solution]:
        import z3

        self._solver = z3.Solver() if "Int" in self._sorts.values() else z3.SolverFor("QF_NRA")
        # z3's own handler of Ctrl-C would swallow the signal, and answer "unknown".
        self._solver.set(timeout=int(self._seconds * 1000), ctrl_c=False)
        self._solver.add(z3.parse_smt2_string(self._text))
        answer = self._solver.check()
        if answer != z3.sat:
            return False if answer == z3.unsat else None, {}
        model, solution = self._solver.model(), Solution()
        for name in self._wanted:
            constant = z3.Int(name) if self._sorts[name] == "Int" else z3.Real(name)
            found = model.eval(constant, model_completion=True)
            if z3.is_algebraic_value(found):
                polynomial = [fmpq(c.as_string()) for c in found.poly()]
                solution[name] = RealRoot(polynomial, fmpq(found.approx(30).as_string()))
            elif z3.is_rational_value(found) or z3.is_int_value(found):  # A high power is neither.
                solution[name] = fmpq(found.as_string())
        return True, solution
