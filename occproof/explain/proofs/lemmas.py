"""Letter the lemmas of a document, and give each one's proof once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase

from occproof.model.derivation import Display, Heading, Paragraph, Step, say
from occproof.syntax.tree import call

QED = call("qed")


class LemmaName(str):
    """Words that refer to a lemma. A lemma runs from a heading of them to the next `QED`."""

    __slots__ = ()


def lemma_name(number: int) -> LemmaName:
    """Letters, since a case's own claims may be called "Lemma 1".

    >>> lemma_name(0), lemma_name(27)
    ('Lemma A', 'Lemma B2')
    """
    turn, place = divmod(number, len(ascii_uppercase))
    return LemmaName(f"Lemma {ascii_uppercase[place]}{turn + 1 if turn else ''}")


def _renamed(step: Step, names: Mapping[str, LemmaName]) -> Step:
    if not isinstance(step, Heading | Paragraph):
        return step
    words = (names[x] if isinstance(x, LemmaName) else x for x in step.words)
    return replace(step, words=tuple(words))


def _until_proved(steps: Iterator[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Paragraph) and QED in step.words:
            return


def _as_read(steps: Iterable[Step]) -> tuple[Step, ...]:
    return tuple(Display(x.formula) if isinstance(x, Display) else x for x in steps)


class Lemmas:
    """The lemmas that have been given so far."""

    def __init__(self) -> None:
        self._given: dict[tuple[Step, ...], LemmaName] = {}

    def merged(self, proof: Sequence[Step]) -> Iterator[Step]:
        """Yield a proof that has its own lettering, with a reference for each lemma it repeats."""
        names: dict[str, LemmaName] = {}
        steps = iter(proof)
        for step in steps:
            if not (isinstance(step, Heading) and isinstance(own := step.words[0], LemmaName)):
                yield _renamed(step, names)
                continue
            lemma = [step, *_until_proved(steps)]
            key = _as_read(_renamed(x, {**names, own: LemmaName()}) for x in lemma)
            is_new = key not in self._given
            names[own] = self._given.setdefault(key, lemma_name(len(self._given)))
            if is_new:
                yield from (_renamed(x, names) for x in lemma)
            else:
                yield say(names[own], " holds here too, by the same proof.")
