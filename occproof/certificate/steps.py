"""Replay steps that lead from some facts to a contradiction. They know nothing of MDPs.

An index is a word that begins with s for a state, or with a for an action. A fact is cited as a
list: its name, and then an index for each "all" and a place for each "and" that is passed through.
A term is a weight and some factors, and is summed over each index that has not been fixed.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from .leaf import Leaf
from .rules import require
from .sums import Statement, Sum, added, atom, fresh, negation, renamed, scalar


def _new(word: str) -> int:
    return fresh("sa".index(word[0]))


@dataclass(frozen=True)
class Known:
    leaf: Leaf
    sorts: dict[str, list[int]]  # Of each symbol's indices.
    facts: dict[str, Statement]
    fixed: dict[str, int]

    def fixing(self, words: list[str]) -> Known:
        return replace(self, fixed=self.fixed | {word: _new(word) for word in words})

    def given(self, name: str, fact: Statement) -> Known:
        return replace(self, facts=self.facts | {name: fact})

    def cited(self, name: str, *path: Any) -> Statement:
        require(name in self.facts, "step", f"{name[:80]} is not known")
        fact = self.facts[name]
        for x in path:
            if fact[0] == "and":
                fact = fact[1][x]
                continue
            require(fact[0] == "all" and self.fixed[x] % 2 == fact[1] % 2, "step", "a bad index")
            fact = renamed(fact[2], {fact[1]: self.fixed[x]})
        return fact

    def term(self, weight: str, *factors: Any) -> tuple[Sum, set[str]]:
        """Return a term, and how its factors compare with 0, where "?" is for no known way."""
        words = {x: 0 for own in factors for x in own[1:] if isinstance(x, str)}
        inner = self.fixing(summed := [x for x in words if x not in self.fixed])
        found, relations, symbols = scalar(self.leaf.ratio(weight)), set(), Counter[Any]()
        for name, *path in factors:
            if name in self.sorts:
                at = [inner.fixed[x] for x in path]
                require([i % 2 for i in at] == self.sorts[name], "step", "a bad index")
                found *= atom(name, *at)
                symbols[name, *at] += 1
                continue
            relation, x, *_ = inner.cited(name, *path)
            require(isinstance(x, Sum), "step", f"{name[:80]} is no comparison")
            found *= x
            relations.add(relation)
        relations |= {"?" if k % 2 else ">=" for k in symbols.values()}  # A square is at least 0.
        return found.summed(inner.fixed[x] for x in summed), relations

    def read(self, head: str, *parts: Any) -> Statement:
        if head in ("all", "any"):
            inner = self.fixing([parts[0]])
            return head, inner.fixed[parts[0]], inner.read(*parts[1])
        if head in ("and", "or"):
            return head, tuple(self.read(*x) for x in parts)
        require(head in ("==", ">=", ">"), "step", "a statement cannot be read")
        return head, added(self.term(*x)[0] for x in parts)

    def add_up(self, lines: list[Any]) -> None:
        """Terms that are at least 0, of which the first is positive, cannot add up to 0."""
        terms: list[Sum] = []
        for line in lines:
            x, relations = self.term(*line)
            if "==" not in relations or not terms:  # Any multiple of an equation is 0.
                is_signed = relations <= ({">=", ">"} if terms else {">"})
                weight, wanted = self.leaf.ratio(line[0]), ">=" if terms else ">"
                require(is_signed and self.leaf.holds(weight, wanted), "lines", "one has no sign")
            terms.append(x)
        is_zero = all(self.leaf.holds(x, "==") for x in added(terms).values())
        require(terms and is_zero, "lines", "they do not add up to 0")

    def refute(self, steps: list[Any]) -> None:
        known = self
        for step in steps:
            match step:
                case {"lemma": written, "as": name, "by": proof}:
                    lemma = known.read(*written)
                    known.given(name, negation(lemma)).refute(proof)
                    known = known.given(name, lemma)
                case {"some": fact, "fix": word, "as": name}:
                    head, i, *body = known.cited(*fact)
                    require(head == "any" and _new(word) % 2 == i % 2, "step", "nothing is to fix")
                    known = known.fixing([word])
                    known = known.given(name, renamed(body[0], {i: known.fixed[word]}))
                case {"least": terms, "fix": words, "as": name}:  # A finite range has a minimum.
                    known, other = known.fixing(words), known.fixing(words)
                    lemma = ">=", other.read(">=", *terms)[1] - known.read(">=", *terms)[1]
                    for word in reversed(words):
                        lemma = "all", other.fixed[word], lemma
                    known = known.given(name, lemma)
                case {"either": fact, "as": name, "cases": proofs}:
                    head, parts, *_ = known.cited(*fact)
                    require(head == "or" and len(parts) == len(proofs), "step", "a case is missing")
                    for part, proof in zip(parts, proofs, strict=True):
                        known.given(name, part).refute(proof)
                    return
                case _:
                    known.add_up(step["lines"])
                    return
        require(False, "step", "no contradiction is reached")
