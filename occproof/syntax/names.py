"""The one supply of printed names.

A name of ours begins with "#", which no parameter's can, so inside a tree it is never a user's.
"#x" asks to be printed as x. "#x:key" asks the same, and is the thing called `key`: so two things
may ask for one letter. A `Supply` settles what each is printed as.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count, islice, product
from string import ascii_uppercase

from occproof.syntax.binders import binder_of
from occproof.syntax.letters import look
from occproof.syntax.tree import Call, Expr, Label, Name, Quantity

_INDICES = "ijlmhk"
_SPARE = "ΦΨΩΘΞΛΓ"
_SECOND_CHOICES = {
    **dict.fromkeys(_INDICES, _INDICES),
    "t": "τjl", "ζ": "ξωzη", "ι": _INDICES, "s": "zyx", "a": "bch", "x": "yzuvwXYZU", "D": "BCEG",
    "μ": "mνM", "π": "φψχ", "P": "Tp", "r": "R", "V": "WUv", "Q": "qG", "ρ": "Jη", "d": "qδ",
    "f": "hgFφ", "g": "bhG", "c": "κC", "K": "MN", "H": "T", "T": "H", "L": "ΛM", "N": "MC",
    "u": "pU", "v": "yx", "w": "Wω", "α": "βω", "ν": "ηξ", "δ": "εη", "γ": "βλ", "S": "XZY",
    "Z": "WYCB",
}  # fmt: skip


def is_ours(name: str) -> bool:
    return name.startswith("#")


def printed(name: str) -> str:
    """Return a name as it is printed.

    >>> printed("p"), printed("#i"), printed("#x:stage 2")
    ('p', 'i', 'x')
    """
    return name[1:].partition(":")[0] if is_ours(name) else name


def _key(name: str) -> str:
    """Return which thing a name of ours stands for: what follows its colon, or else its letter."""
    return name[1:].rpartition(":")[2]


def nodes(expr: Expr) -> Iterator[Expr]:
    """Yield `expr` and everything in it, with the scripts and arguments of quantities."""
    stack = [expr]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Call):
            stack += reversed(node.args)
        elif isinstance(node, Quantity):
            scripts = (x for x in (node.given, node.upper, node.lower) if x is not None)
            stack += [*reversed(node.args), *scripts]


def rewritten(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every call and quantity, from the inside out. Scripts stay."""
    if not isinstance(expr, Call | Quantity):
        return expr
    return change(replace(expr, args=tuple(rewritten(x, change) for x in expr.args)))


def name_of(node: Expr) -> str | None:
    """Return the name of a variable, the letter of a quantity, or the d of d[s]."""
    if isinstance(node, Name):
        return node.text
    if isinstance(node, Quantity):
        return node.letter
    if isinstance(node, Call) and node.head.endswith("[]"):
        return node.head[:-2] if is_ours(node.head) else f"#{node.head[:-2]}"
    return None


def bound_names(expr: Expr) -> set[str]:
    """Return the indices of the sums and products in `expr`, and the variables of its roots."""
    binders = (x for x in map(binder_of, nodes(expr)) if x and not x.has_for)
    return {index for x in binders for clause in x.clauses for index in clause.indices}


def respelt(expr: Expr, new: Callable[[str], str]) -> Expr:
    """Apply `new` to every name, bound or free, and to the letter of every quantity."""

    def inner(x: Expr | None) -> Expr | None:
        return None if x is None else respelt(x, new)

    if isinstance(expr, Name):
        return Name(new(expr.text))
    if isinstance(expr, Call):
        head = f"{new(letter)}[]" if (letter := name_of(expr)) else expr.head
        return Call(head, tuple(respelt(x, new) for x in expr.args))
    if isinstance(expr, Quantity):
        return replace(
            expr,
            letter=new(expr.letter),
            args=tuple(respelt(x, new) for x in expr.args),
            given=inner(expr.given),
            lower=inner(expr.lower),
            upper=inner(expr.upper),
        )
    return expr


def _choices(wanted: str) -> Iterator[str]:
    """Yield the names to try for a letter, the best first and without end."""
    yield wanted
    yield from _SECOND_CHOICES.get(wanted, "")
    # Two letters, as in ρA, could be read as a product.
    yield from _SPARE if len(wanted) == 1 else ""
    # Not x1, which is typeset like x at time 1.
    for length in count(1):
        yield from (wanted + "".join(end) for end in product(ascii_uppercase, repeat=length))


class Supply:
    """Gives each thing of ours a name that looks like no other, nor like any that is `taken`.

    >>> supply = Supply(["zeta"])
    >>> supply.admit([Name("#ζ")])
    >>> printed(supply.settled("#ζ"))
    'ξ'
    """

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._given: dict[str, str] = {}
        self._looks: set[tuple[str, str]] = set()
        self._stems: set[str] = set()
        self._subscripted: set[str] = set()
        self.avoid(taken)

    def avoid(self, names: Iterable[str]) -> None:
        """Give out no name that looks like one of these."""
        for name in map(printed, names):
            self._looks.add(look(name))
            self._stems |= {look(name)[0], name.partition("_")[0]}

    def identify(self, name: str, users: str) -> None:
        """Record that a thing of ours is the very thing that the user calls `users`."""
        self._given[_key(name)] = users

    def _is_free(self, choice: str, *, subscripted: bool) -> bool:
        """A letter that carries subscripts needs its whole family: D_1 would look like D1."""
        stem, _ = own = look(choice)
        in_family = stem in self._subscripted or (subscripted and stem in self._stems)
        return own not in self._looks and not in_family

    def reserve(
        self, names: Iterable[str], subscripted: Iterable[str] = (), avoiding: Iterable[str] = ()
    ) -> None:
        """Name these things of ours. All that can have the letter that they ask for go first."""
        names, families, avoided = [*names], {*map(_key, subscripted)}, {*map(look, avoiding)}
        for tries in (1, None):
            for name in names:
                key = _key(name)
                free = (
                    x
                    for x in islice(_choices(printed(name)), tries)
                    if look(x) not in avoided and self._is_free(x, subscripted=key in families)
                )
                if key not in self._given and (choice := next(free, None)):
                    self._given[key] = f"#{choice}:{key}"
                    self.avoid([choice])
                    if key in families:
                        self._subscripted.add(look(choice)[0])

    def settled(self, name: str) -> str:
        """Return the name that was given to a thing of ours. Any other name stays."""
        return self._given.get(_key(name), name) if is_ours(name) else name

    def admit(self, exprs: Iterable[Expr]) -> None:
        """Name all our things in some formulas that will be read together."""
        everything = [node for expr in exprs for node in nodes(expr)]
        names = dict.fromkeys(filter(None, map(name_of, everything)))
        self.avoid(name for name in names if not is_ours(name))
        self.avoid(x.text for x in everything if isinstance(x, Label) and not is_ours(x.text))
        scripted = (x.letter for x in everything if isinstance(x, Quantity) and x.lower is not None)
        self.reserve(filter(is_ours, names), filter(is_ours, scripted))

    def __call__(self, expr: Expr) -> Expr:
        """Return a formula that was admitted, with its names settled."""
        return respelt(expr, self.settled)


def without_capture(expr: Expr) -> Expr:
    """Settle our bound names, so that `expr` is true as printed. Its free names stay."""
    if not (bound := set(filter(is_ours, bound_names(expr)))):
        return expr
    names = dict.fromkeys(filter(None, map(name_of, nodes(expr))))
    supply = Supply(name for name in names if name not in bound)
    supply.reserve(name for name in names if name in bound)
    return supply(expr)
