"""A paper's companion, from the findings on its cases."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

from occproof.api.findings import Findings
from occproof.claims.verdict import Decision
from occproof.companion import general
from occproof.companion.figures import Panel, panels_in
from occproof.companion.papers import Cell, Erratum, Item, Keys, Paper, prose
from occproof.explain.claims import meanings, statement, words_of
from occproof.explain.naming import named
from occproof.model.derivation import Figure, Heading, Prose, Step, say
from occproof.model.problem import Claim
from occproof.render import layout
from occproof.render.latex import derivation_latex

_VERDICTS = (
    "It has two kinds of proof. A general proof holds for every finite MDP, within the limits that "
    "are stated above it, and is printed in full. “Proved on instance n” means true at every point "
    "of the parameter region, in that one MDP, and proves no general theorem. Refuted means false, "
    "and undefined means without a value, at an exact point that was solved afresh."
)
_LINES = (
    "Each line of a proof is known to be 0, or at least 0, and their left sides add up to the "
    "conclusion's. occproof found the lines and checked that sum exactly. It takes the following "
    "rules as given, and each proof names those that it relies on."
)
_SOURCE = (
    "The findings concern a text that was converted from the paper's PDF. The authors' own PDF and "
    "later versions were not compared, so a slip of one symbol may be the conversion's. No novelty "
    "is claimed for them. Each statement is paraphrased; the paper's own wording is what counts."
)


class Checked(NamedTuple):
    case: str
    claim: Claim
    decision: Decision


def _mentions(claim: Claim, names: Iterable[str]) -> bool:
    """Return whether a claim's name holds one of these. "Theorem 4" is not in "Theorem 4.2"."""
    return any(re.search(rf"{re.escape(x)}(?!\.?\d)", claim.name or "") for x in names)


def _numbers(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(set(numbers))))


def _tally(checked: Sequence[Checked]) -> str:
    """Count verdicts in words, as in "3 proved, 1 refuted"."""
    words = Counter(
        f"{x.word} (not as expected)" if x.status == "unexpected" else x.word for _, _, x in checked
    )
    return ", ".join(f"{count} {word}" for word, count in sorted(words.items()))


class Companion:
    def __init__(
        self, paper: Paper, cases: Mapping[str, Findings], drawn: Mapping[Panel, Figure]
    ) -> None:
        self._paper, self._cases, self._drawn = paper, cases, drawn
        self._number = {name: i for i, name in enumerate(paper.instances, 1)}
        self._checked = [
            Checked(name, *each) for name in paper.instances for each in cases[name].decisions
        ]
        self._proofs = [
            general.Proof(x, cases[x.case].problem, claim, decision)
            for x in paper.theorems
            for _, claim, decision in self._named({x.case: (x.claim,)})
        ]

    def _named(self, keys: Keys) -> list[Checked]:
        found = {
            (case, claim.name): Checked(case, claim, decision)
            for case in keys
            for claim, decision in self._cases[case].decisions
        }
        return [found[case, name] for case, names in keys.items() for name in names]

    def _in_general(self, item: Item) -> dict[int, str]:
        """Return how much of an item each general proof covers, by the proofs' numbers."""
        return {
            i: x.theorem.items[item.name] if x.holds else x.decision.word
            for i, x in enumerate(self._proofs, 1)
            if item.name in x.theorem.items
        }

    def _errata_of(self, item: Item) -> dict[int, Erratum]:
        """Return the errata of an item, by their numbers."""
        return {i: x for i, x in enumerate(self._paper.errata, 1) if x.item == item.name}

    def _of_item(self, item: Item) -> list[Checked]:
        """Return the claims that mention an item, or belong to its errata."""
        faulted = [x for own in self._errata_of(item).values() for x in self._named(own.claims)]
        names = item.name, *item.also
        return [x for x in self._checked if x in faulted or _mentions(x.claim, names)]

    def _statements(self, checked: Iterable[Checked]) -> Iterator[Step]:
        """Yield each claim, after what it abbreviates if that has not just been said."""
        said: set[Step] = set()
        for case, claim, decision in checked:
            problem, number = self._cases[case].problem, self._number[case]
            found = statement(problem, claim, decision)
            found = replace(found, verdict=f"{found.verdict} on instance {number}")
            steps = map(general.in_the_papers_letters, [*meanings(problem, claim), found])
            *before, last = named(problem, steps)
            if new := [x for x in before if x not in said]:
                yield from (say(f"On instance {number}:"), *new)
                said.update(new)
            yield last

    def _overview(self) -> Iterator[str]:
        paper = self._paper
        yield derivation_latex(
            [
                say(f"This document checks the paper of {paper.authors} exactly. ", _VERDICTS),
                say(_SOURCE),
                say(*prose(paper.notation)),
            ]
        )
        yield layout.CONTENTS
        yield layout.section("Summary", new_page=True)
        rows = []
        for item in paper.items:
            checked = self._of_item(item)
            errata = (str(i) if x.claims else f"{i}†" for i, x in self._errata_of(item).items())
            instances = _numbers(self._number[x.case] for x in checked)
            proofs = [f"{i} ({words})" for i, words in self._in_general(item).items()] or [""]
            tally = _tally(checked) or ("" if any(proofs) else "unchecked")
            rows.append([item.name, proofs[0], tally, instances, ", ".join(errata)])
            rows += (["", x, "", "", ""] for x in proofs[1:])
        head = ["In the paper", "General proof", "On instances", "Instances", "Errata"]
        yield layout.table(head, [[(x,) for x in row] for row in rows])
        argued = "An erratum marked † is argued in words, and is not checked. "
        yield derivation_latex(
            [
                say(
                    "A general proof is for every finite MDP, within the limits noted beside its "
                    "number. Each refuted claim belongs to an erratum, and is a statement as "
                    "printed or as it might be read; its name says which. "
                    + ("" if all(x.claims for x in paper.errata) else argued)
                    + "The ranges of the parameters, the MDPs and the policies are given with "
                    "each instance, at the end."
                )
            ]
        )

    def _general(self) -> Iterator[Step]:
        yield from (say(*prose(self._paper.scope)), say(_LINES), *general.rules(self._proofs))
        yield from general.written_out(self._proofs, self._paper.folder)

    def _items(self) -> Iterator[Step]:
        in_errata = [x for erratum in self._paper.errata for x in self._named(erratum.claims)]
        for item in self._paper.items:
            errata, checked = self._errata_of(item), self._of_item(item)
            noun = "errata" if len(errata) > 1 else "erratum"
            see = f" See {noun} {_numbers(errata)}." if errata else ""
            unchecked = (" Unchecked: ", *prose(item.unchecked)) if item.unchecked else ()
            proofs = (f" See general proof {i} ({x})." for i, x in self._in_general(item).items())
            yield Heading(2, (item.name,))
            yield say(*prose(item.says), *unchecked, *proofs, see)
            yield from self._statements(x for x in checked if x not in in_errata)

    def _errata(self) -> Iterator[Step]:
        for number, erratum in enumerate(self._paper.errata, 1):
            argued = "" if erratum.claims else " † (argued, not checked)"
            yield Heading(2, (f"Erratum {number}: {erratum.item}{argued}",))
            yield say(*prose(erratum.finding))
            yield say("Correction: ", *prose(erratum.correction))
            yield from self._statements(self._named(erratum.claims))

    def _cell(self, cell: Cell) -> Prose:
        """Say whether a cell's objectives are equal or differ, and what shows it."""
        found = self._named(cell.claims)
        if any(x.decision.word != "proved" for x in found):
            return ("not settled",)
        claims = [x.claim for x in found]
        numbers = [i for i, x in enumerate(self._proofs, 1) if x.claim in claims]
        noun = "general proof" if numbers else "instance"
        where = _numbers(numbers or (self._number[x.case] for x in found))
        return (f"{cell.says} ({noun}{'s' if ',' in where else ''} {where})",)

    def _results(self) -> Iterator[str]:
        paper = self._paper
        if grid := paper.table:
            yield layout.section(f"{grid.name} and the figures", new_page=True)
            yield derivation_latex([say(*prose(grid.caption))])
            columns = [*next(iter(grid.cells.values()))]
            rows = [[(x,), *(self._cell(own[y]) for y in columns)] for x, own in grid.cells.items()]
            yield layout.table(["", *columns], rows)
        yield derivation_latex([say(*prose(x)) for x in paper.about_figures])
        for plate in paper.figures:
            panels, caption = panels_in(paper, plate), prose(plate.caption)
            if any(panel not in self._drawn for panel in panels):
                yield derivation_latex([say(*caption, " It was not drawn within the time limit.")])
                continue
            titles = (f"γ = {x.discount}" if x.discount else x.model.title for x in panels)
            figures = [
                replace(self._drawn[x], caption=(y,)) for x, y in zip(panels, titles, strict=True)
            ]
            yield layout.panels(figures, caption)

    def _instance(self, name: str) -> Iterator[str]:
        """Write a case's setting, its claims that no item cites, and its derivations."""
        found = self._cases[name]
        cited = [x for item in self._paper.items for x in self._of_item(item)]
        others = [(x.claim, x.decision) for x in self._checked if x.case == name and x not in cited]
        _title, *opening = found.opening(others)
        heading = f"Instance {self._number[name]}: {found.problem.title}"
        yield layout.section(heading, new_page=name == self._paper.instances[0])
        file = say(f"Its case file is cases/{self._paper.folder}/{name}.toml.")
        used = {x for claim, _ in found.decisions for x in words_of(found.problem, claim)}
        # A policy that is only a part of another gets its heading and its description.
        accounts = (own.steps if own.policy in used else own.steps[:2] for own in found.accounts)
        yield derivation_latex([file, *opening, *(x for steps in accounts for x in steps)])

    def latex(self) -> str:
        blocks = [
            *self._overview(),
            layout.section("General proofs: every finite MDP", new_page=True),
            derivation_latex([*self._general()]),
            layout.section("Errata", new_page=True),
            derivation_latex([*self._errata()]),
            layout.section("Statements and examples"),
            derivation_latex([*self._items()]),
            *self._results(),
            *(block for name in self._paper.instances for block in self._instance(name)),
        ]
        byline = f"Written by occproof {version('occproof')}"
        return layout.titled(["An exact companion to", self._paper.title], byline, blocks)
