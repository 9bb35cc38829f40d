"""Evaluate the formulas that we print, which may have functions that a user cannot write."""

from occproof.algebra.algebraic import DUMMY
from occproof.algebra.scalar import Value, coefficients, variable
from occproof.errors import Undecided
from occproof.formulas.evaluate import Evaluator
from occproof.linear.spectrum import PowerSum
from occproof.syntax.tree import Call, Name


class PrintedEvaluator(Evaluator):
    """Reads back a `rootsum` as the atom that was printed so.

    Use it only on a piece where the formula's branch holds: a `PowerSum` takes its roots for
    eigenvalues of a chain, which elsewhere they need not be.
    """

    def term(self, expr: Call) -> Value:
        match expr:
            case Call("rootsum", (Call("^", (_, exponent)), Name(z), polynomial)):
                monic = self.binding({z: variable(DUMMY)}).finite(polynomial)
                atom = PowerSum(tuple(coefficients(monic, DUMMY)), self.finite(exponent))
                return atom.rebuilt(self.piece, atom.arguments)
        raise Undecided(
            f"a formula with a {expr.head} cannot be worked on. Ask case.eval for the whole "
            "expression, or use sympy()"
        )
