import gc
import weakref
from dataclasses import dataclass, field

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import Atom, variable

p, q = variable(Parameter("p")), variable(Parameter("q"))


def test_similar_formulas_do_not_share_a_hash():
    assert len({hash(p - fmpq(1, k)) for k in range(1, 200)}) == 199


def test_a_formula_has_one_hash_however_it_was_made():
    assert hash((p * p - 1) / (p + 1) + q - q) == hash(p - 1)


def test_an_atom_that_holds_its_own_formulas_is_freed():
    @dataclass(frozen=True)
    class Holder(Atom):
        results: list = field(compare=False)

    atom = Holder([])
    atom.results.append(variable(atom))
    watched = weakref.ref(atom)
    del atom
    variable.cache_clear()
    gc.collect()
    assert watched() is None
