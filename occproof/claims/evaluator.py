"""Evaluate checked claims on one piece, by way of the table of terms."""

from occproof.algebra.evaluate import Evaluator, Evidence
from occproof.algebra.notation import text
from occproof.algebra.piece import Piece
from occproof.algebra.scalar import Value
from occproof.algebra.syntax import Call, Expr, Label, is_call, walk
from occproof.claims.terms import TERMS
from occproof.errors import Undecided, Undefined, shortened
from occproof.infinite.interval import IntervalAnalysis
from occproof.infinite.varying import VaryingAnalysis
from occproof.infinite.walk import WalkAnalysis
from occproof.model.finding import Finding
from occproof.model.mdp import FiniteMDP
from occproof.model.problem import Problem
from occproof.model.spaces import Walk
from occproof.trials.utility import Entropic, Expression, Place, Point, Utility


class ClaimEvaluator(Evaluator):
    def __init__(self, piece: Piece, problem: Problem) -> None:
        super().__init__(piece, problem.region.names)
        self.problem = problem
        self._point: Point = {}

    def analysis(self, mdp: FiniteMDP) -> VaryingAnalysis:
        # The model sees the parameters alone, never a claim's indices.
        return VaryingAnalysis(self.problem.region.evaluator(self.piece), mdp)

    def utility(self, name: Label) -> Utility:
        formula = self.problem.utilities[name.text]
        if isinstance(formula, Label):
            return Entropic(of_states=formula.text == "state_negentropy")
        if is_call(formula, "kl"):
            return Entropic(self.problem.policy(formula.args[0]))

        def at(piece: Piece, point: Point) -> Value:
            values = ClaimEvaluator(piece, self.problem)
            values._point = point
            return values.number(formula)

        named = (self._place(node) for node in walk(formula) if is_call(node, "d[]"))
        return Expression([*dict.fromkeys(named)], at)

    def _place(self, expr: Call) -> Place:
        return tuple(str(self._argument("s", arg)) for arg in expr.args)

    def term(self, expr: Call) -> Value:
        if expr.head == "d[]":
            return self._point[self._place(expr)]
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
        values, mdp = self.problem.region.evaluator(self.piece), self.problem.mdp
        if isinstance(mdp, FiniteMDP):
            assert term.engine
            return term.engine(self.analysis(mdp), *args)
        analysis = (
            WalkAnalysis(values, mdp) if isinstance(mdp, Walk) else IntervalAnalysis(values, mdp)
        )
        if not hasattr(analysis, expr.head):
            raise Undecided(f"{expr.head} is found only on finite MDPs")
        found: Value | Finding = getattr(analysis, expr.head)(*args)
        return found

    def _argument(self, kind: str, arg: Expr) -> object:
        if kind in "PT":
            return self.problem.policy(arg)
        if kind == "f" and isinstance(arg, Label):
            return self.utility(arg)
        return arg.text if isinstance(arg, Label) else self.number(arg)
