"""Evaluate checked claims on one piece, by way of the table of terms."""

from occproof.algebra.evaluate import Evaluator, Evidence
from occproof.algebra.extended import Value
from occproof.algebra.notation import text
from occproof.algebra.piece import Piece
from occproof.algebra.syntax import Call, Expr, Label
from occproof.claims.terms import TERMS, Finding
from occproof.errors import Undefined, shortened
from occproof.model.problem import Problem
from occproof.occupancy.analysis import Analysis


class ClaimEvaluator(Evaluator):
    def __init__(self, piece: Piece, problem: Problem) -> None:
        super().__init__(piece, problem.region.names)
        self.problem = problem

    def term(self, expr: Call) -> Value:
        value = self._run(expr)
        assert not isinstance(value, Finding)
        return value

    def predicate(self, expr: Call) -> Evidence:
        try:
            finding = self._run(expr)
        except Undefined as reason:
            raise Undefined(*(*reason.args, shortened(text(expr)))[:2]) from None
        assert isinstance(finding, Finding)
        return Evidence(expr, finding.outcome, finding.sides, finding.remark)

    def _run(self, expr: Call) -> Value | Finding:
        term = TERMS[expr.head]
        args = [*map(self._argument, term.signature(len(expr.args)) or "", expr.args)]
        # The model sees the parameters alone, never a claim's indices.
        analysis = Analysis(self.problem.region.evaluator(self.piece), self.problem.mdp)
        return term.engine(analysis, *args)

    def _argument(self, kind: str, arg: Expr) -> object:
        if kind in "PT":
            return self.problem.policy(arg)
        return arg.text if isinstance(arg, Label) else self.number(arg)
