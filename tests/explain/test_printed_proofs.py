"""Every line of a printed proof is true on random MDPs, and the lines add up to the conclusion.

The evaluator here reads only what is printed, and solves each MDP with dense matrices of its own.
"""

import re
from collections import Counter
from decimal import Decimal, localcontext
from functools import cache
from itertools import product
from math import prod
from operator import eq, ge, gt, le, lt, ne
from random import Random

import pytest
from flint import fmpq, fmpq_mat

from occproof.api.case import from_text
from occproof.model.derivation import Display, Equation, Paragraph, Statement
from occproof.syntax.binders import binder_of
from occproof.syntax.names import nodes
from occproof.syntax.tree import Call, Label, Name, Quantity

STEP, ERROR = fmpq(1, 10**15), fmpq(1, 10**20)  # Of a central difference.
RELATIONS = {"==": eq, "!=": ne, "<=": le, ">=": ge, "<": lt, ">": gt}
ACTIONS = ["left", "right"]
SUPPOSED = "assumptions|supposition|this case|choice of|extremum being|range of|Lemma|“"


def key(name):
    """Return the letter that a name of ours asked for, whatever it was given."""
    return "#" + name[1:].rpartition(":")[2] if name.startswith("#") else name


class World:
    """A random instance of a case. If `distorted`, no policy's quantity obeys its relations."""

    def __init__(self, data, seed, *, distorted=False, shift=0):
        self.data, self.seed, self.distorted, self.shift = data, seed, distorted, shift
        self.written = data["mdp"].get("transitions")
        self.states = [*(self.written or ["u", "v", "w"][: 2 + seed % 2])]
        self.defined, self.rewards, self.weights = {}, {}, {}
        for name in ("random", "law", "visits", "reward", "optimal", "moved", "solved", "rule"):
            setattr(self, name, cache(getattr(self, name)))

    def moved(self, shift):
        other = World(self.data, self.seed, distorted=self.distorted, shift=shift)
        other.defined, other.rewards = self.defined, self.rewards
        return other

    def random(self, *what):
        return fmpq(Random(repr((self.seed, what))).randint(0, 12), 12)

    def law(self, outcomes, *what):
        """Some outcomes have no chance, and one is often certain."""
        random = Random(repr((self.seed, what)))
        sizes = [random.choice([0, 0, 1, 2, 5]) for _ in outcomes]
        sizes[random.randrange(len(sizes))] += 1
        return {x: fmpq(size, sum(sizes)) for x, size in zip(outcomes, sizes, strict=True)}

    def parameter(self, name):
        if name == "beta":
            return self.parameter("gamma") * self.random(name)
        return self.random(name) * fmpq(9, 10) + (self.shift if name == "theta" else 0)

    def number(self, raw):
        if raw.startswith("1 - "):
            return 1 - self.number(raw[4:])
        return self.parameter(raw) if raw.isidentifier() else fmpq(raw)

    # The MDP, in the variant `m`

    def own(self, m, part):
        return m if part in self.data.get("variants", {}).get(m, {}) else ""

    def discount(self, m):
        return self.number(
            self.data["variants"][m]["discount"] if self.own(m, "discount") else "gamma"
        )

    def start(self, m, s):
        if self.written:
            return fmpq(int(s == self.data["mdp"]["start"]))
        return self.law((*self.states,), "start", self.own(m, "start"))[s]

    def trans(self, m, s, a, t):
        if self.written:
            return self.number(self.written[s][a].get(t, "0"))
        ends = ["end"] if self.data["mdp"].get("ending", True) and self.seed % 3 else []
        return self.law((*self.states, *ends), s, a, self.own(m, "transitions")).get(t, 0)

    def reward(self, m, s, a):
        if m in self.rewards:
            return self(self.rewards[m], {"s": s, "a": a})
        if self.written:
            return self.number(self.data["mdp"]["rewards"][s][a])
        return self.random("reward", s, a, self.own(m, "rewards"))

    # A rule is a tuple of rows, and a policy is a list of rules with the chance of drawing each.

    def drawn(self, *what):
        return tuple(tuple(self.law((*ACTIONS,), s, *what).values()) for s in self.states)

    def visits(self, rule, m):
        n = len(self.states)
        moves = [
            sum(x * self.trans(m, s, a, t) for a, x in zip(ACTIONS, row, strict=True))
            for s, row in zip(self.states, rule, strict=True)
            for t in self.states
        ]
        one = fmpq_mat(n, n, [int(i == j) for i in range(n) for j in range(n)])
        return (one - self.discount(m) * fmpq_mat(n, n, moves)).inv()

    def solved(self, letter, rule, m, *place):
        """Return a quantity of a stationary policy."""
        i, solved = self.states.index(place[0]), self.solved
        match letter, place:
            case "prob", (_, a):
                return rule[i][ACTIONS.index(a)]
            case "#G", (_, t):
                return self.visits(rule, m)[i, self.states.index(t)]
            case "#μ", (t,):
                return sum(self.start(m, s) * solved("#G", rule, m, s, t) for s in self.states)
            case "#G" | "#μ", (*states, a):
                return solved(letter, rule, m, *states) * solved("prob", rule, m, states[-1], a)
            case "#V", (s,):
                return sum(solved("#G", rule, m, s, *x) * self.reward(m, *x) for x in self.pairs())
            case "#Q", (s, a):
                later = sum(self.trans(m, s, a, t) * solved("#V", rule, m, t) for t in self.states)
                return self.reward(m, s, a) + self.discount(m) * later

    def pairs(self):
        return product(self.states, ACTIONS)

    def optimal(self, m):
        rules = product([(fmpq(1), fmpq(0)), (fmpq(0), fmpq(1))], repeat=len(self.states))
        return max(rules, key=lambda x: sum(self.solved("#V", x, m, s) for s in self.states))

    def rule(self, policy):
        """Return a printed policy as weighted rules, and the variant in which it is run."""
        match policy:
            case Call("@", (Quantity("*"), Label(m))):
                return [(1, self.optimal(m))], m
            case Call("@", (inner, Label(m))):
                return self.rule(inner)[0], m
            case Quantity("*"):
                return [(1, self.optimal(""))], ""
            case Quantity(name, tilde=True):
                return self.rule(Call("markov", (Label(name),)))
            case Call("markov", (inner,)):
                parts, m = self.rule(inner)
                rows = [
                    [sum(w * self.solved("#μ", x, m, s, a) for w, x in parts) for a in ACTIONS]
                    for s in self.states
                ]
                rows = [row if any(row) else [fmpq(1), fmpq(2)] for row in rows]
                return [(1, tuple(tuple(x / sum(row) for x in row) for row in rows))], m
        name = policy.text if isinstance(policy, Label) else policy.letter
        table = self.data["policies"].get(name, {"any": "uniform"})
        first, second = self.drawn(name), self.drawn(name, "again")
        if "mix" in table:
            mix = table["mix"].items()
            return [(self.number(w) * y, x) for n, w in mix for y, x in self.rule(Label(n))[0]], ""
        if table["any"] == "history":
            return [(fmpq(1, 3), first), (fmpq(2, 3), second)], ""
        if table["any"] == "deterministic":
            first = tuple((fmpq(1), fmpq(0))[:: 1 if x < y else -1] for x, y in first)
        if table["any"] == "uniform":
            first = ((fmpq(1, 2), fmpq(1, 2)),) * len(first)
        if "smooth_in" in table:
            theta = self.parameter("theta")
            first = tuple(((theta + x) / 3, 1 - (theta + x) / 3) for x, _ in first)
        return [(1, first)], ""

    def of_policy(self, letter, policy, *place):
        parts, m = self.rule(policy)
        is_stationary = len(parts) == 1

        def of(letter, *place):
            return self.of_policy(letter, policy, *place)

        match letter, place:
            case "#ρ", () if Quantity("*") in nodes(policy):
                return sum(self.start(m, s) * of("#V", s) for s in self.states)
            case "#ρ", ():
                return sum(of("#μ", *x) * self.reward(m, *x) for x in self.pairs())
            case "#d", _:
                return (1 - self.discount(m)) * of("#μ", *place)
            case "#μ", ():
                return sum(of("#μ", s) for s in self.states)
            case "#μ", (s, a) if is_stationary:
                return of("#μ", s) * of("prob", s, a)
            case "#μ", (s,) if not is_stationary:
                return sum(of("#μ", s, a) for a in ACTIONS)
            case "#V", (s,) if not is_stationary and not self.is_mix(policy):
                return sum(of("#G", s, *x) * self.reward(m, *x) for x in self.pairs())
            case "#μ", (s, a) if self.is_mix(policy):
                return sum(
                    w * self.seen("#μ", x, m, s) * self.seen("prob", x, m, s, a) for w, x in parts
                )
        return sum(w * self.seen(letter, rule, m, *place) for w, rule in parts)

    def is_mix(self, policy):
        return isinstance(policy, Label) and "mix" in self.data["policies"].get(policy.text, {})

    def seen(self, *what):
        x = self.solved(*what)
        return x * x + x / 2 + fmpq(1, 7) if self.distorted else x

    # Printed formulas

    def quantity(self, x, at):
        letter, m = key(x.letter), x.upper.text if isinstance(x.upper, Label) else ""
        if letter == "#Pr" and x.given is None:
            return self.start(m, self(x.args[0].args[2], at))
        args = [self(y, at) for y in x.args]
        if letter == "#P":
            return self.trans(m, *(self(y, at) for y in x.given.args), *args)
        if x.given is not None:
            policy = x.upper or Quantity(x.letter, tilde=x.tilde)
            if letter == "#named policy":
                policy = Call("markov", (x.lower,)) if x.tilde else x.lower
            return self.of_policy("prob", policy, self(x.given, at), *args)
        if letter == "#r":
            return self.reward(m, *args)
        if letter == "#ε":
            return ERROR
        if letter == "#w":
            return self.weight(x, args)
        if letter.startswith("#"):
            return self.of_policy(letter, x.upper, *args)
        if letter in self.defined:
            names, body = self.defined[letter]
            return self(body, dict(zip(names, args, strict=True)))
        return self.random(letter, *args) + 12 * self.random("offset", letter) * (self.seed % 2)

    def weight(self, x, args):
        """The weight goes to the first place at which one of the options holds."""
        options = self.weights[x.lower]
        asked = next(own for own, _, _ in options if own.lower == x.lower)
        at = dict(zip((y.text for y in asked.args), args, strict=True))
        for own, indices, attains in options:
            for inner in self.everywhere(indices, at):
                if self(attains, inner):
                    return int(own == asked and inner == at)
        raise AssertionError(x)

    def everywhere(self, names, at):
        ranges = (self.states if key(x).startswith("#state") else ACTIONS for x in names)
        return ({**at, **dict(zip(names, own, strict=True))} for own in product(*ranges))

    def members(self, clauses, body, at):
        if not clauses:
            yield self(body, at)
            return
        (names, domain, tests), *rest = clauses
        if domain == Call("every", ()):
            places = self.everywhere(names, at)
        else:
            known = {Name("states"): product(self.states), Name("pairs"): self.pairs()}
            values = known.get(domain, product(ACTIONS))
            places = ({**at, **dict(zip(names, own, strict=True))} for own in values)
        for inner in places:
            if all(self(test, inner) for test in tests):
                yield from self.members(rest, body, inner)

    def __call__(self, x, at):
        match x:
            case fmpq():
                return x
            case Label(name):
                return name
            case Name(name) if name in at:
                return at[name]
            case Name(name):
                return (
                    self(self.defined[name][1], {})
                    if name in self.defined
                    else self.parameter(name)
                )
            case Quantity():
                return self.quantity(x, at)
            case Call(head, (Call("for"),)):
                binder = binder_of(x)
                found = [*self.members(binder.clauses, binder.body, at)]
                whole = {"sum": sum, "all": all, "any": any, "max": max, "min": min}[head]
                return whole(found or ([0] if head in ("max", "min") else []))
            case Call("compare", parts):
                sides = [self(y, at) for y in parts[::2]]
                links = zip(sides, parts[1::2], sides[1:], strict=False)
                return all(self.compared(y, sign.text, z, x) for y, sign, z in links)
            case Call("diff", (inner, Name("theta"))):
                after, before = (self.moved(self.shift + h)(inner, at) for h in (STEP, -STEP))
                return (after - before) / (2 * STEP)
            case Call("surrogate", (new, old)):
                of = self.of_policy
                return sum(
                    of("#μ", old, s)
                    * of("prob", new, s, a)
                    * (of("#Q", old, s, a) - of("#V", old, s))
                    for s, a in self.pairs()
                )
            case Call("tv_mu", (first, second)):
                gaps = (
                    self.of_policy("#μ", first, *y) - self.of_policy("#μ", second, *y)
                    for y in self.pairs()
                )
                return sum(map(abs, gaps)) / 2
            case Call("abs", (Quantity(letter, ()) as mass,)) if key(letter) == "#μ":
                return self(mass, at)
        return OPERATIONS[x.head](*(self(y, at) for y in x.args))

    def compared(self, x, sign, y, formula):
        if sign == "==" and "theta" in self.data["parameters"] and not isinstance(x, str):
            return abs(x - y) < ERROR
        return RELATIONS[sign](x, y)


def logarithm(x):
    with localcontext(prec=60):
        return fmpq(*(Decimal(int(x.p)) / int(x.q)).ln().as_integer_ratio())


OPERATIONS = {
    "+": lambda *xs: sum(xs),
    "*": lambda *xs: prod(xs),
    "times a sum": lambda x, y: x * y,
    "neg": lambda x: -x,
    "inv": lambda x: 1 / fmpq(x) if x else 0,
    "^": lambda x, y: x ** int(y),
    "abs": abs,
    "max": max,
    "min": min,
    "log": logarithm,
    "and": lambda *xs: all(xs),
    "or": lambda *xs: any(xs),
    "not": lambda x: not x,
    "truth value": lambda x: fmpq(int(x)),
}


def free_indices(x):
    match x:
        case Name(name):
            return {name} if key(name).startswith(("#state", "#action")) else set()
        case Call(_, (Call("for"),)):
            own = binder_of(x)
            inside = free_indices(Call("and", (own.body, *own.clauses[0].tests)))
            return inside - {*own.clauses[0].indices}
        case Call(_, args):
            return set().union(*map(free_indices, args))
        case Quantity(args=args, given=given):
            return set().union(*map(free_indices, (*args, given)))
    return set()


def weights_in(words):
    """Read each sentence "Let w(s, a) = 1 at one a where …, or …, and let it be 0 otherwise"."""
    found, options = {}, []
    for i, word in enumerate(words):
        if word == " = 1":
            indices = [x.text for x in words[i + 2].args] if words[i + 1] == " at one " else []
            options.append((words[i - 1], indices, words[words.index(" where ", i) + 1]))
        elif isinstance(word, str) and word.endswith("be 0 otherwise."):
            found |= {own.lower: options for own, _, _ in options}
            options = []
    return found


def read(steps, data, seed, tested):
    """Check the proofs on one instance, and count in `tested` how often each line was checked."""
    world, distorted = World(data, seed), World(data, seed, distorted=True)
    distorted.defined, distorted.rewards = world.defined, world.rewards
    distorted.weights, lines, words = world.weights, [], ""
    for number, step in enumerate(steps):
        match step:
            case Equation((Quantity(letter, args, upper=Label(m)), body)) if key(letter) == "#r":
                world.rewards[m] = body
            case Equation((Quantity(name, args), body)) if not name.startswith("#"):
                world.defined[name] = [x.text for x in args], body
            case Equation((Name(name), body)):
                world.defined[name] = [], body
            case Statement(given=given):
                is_assumed = all(world(x, {}) for x in given if not isinstance(x, str))
            case Paragraph():
                world.weights |= weights_in(step.words)
                words = "".join(x for x in step.words if isinstance(x, str))
                if "add up to 0" in words:
                    assert_sum(distorted, lines, fmpq(0))
                if not words.endswith((":", "Adding these gives", "That is,")) or words.startswith(
                    ("Part", "Case")
                ):
                    lines = []
            case Display(formula, supposing):
                tested[number] += 0
                names = sorted(free_indices(Call("and", (formula, *supposing))))
                # A line that cites only the defining relations must hold whatever is supposed.
                is_plain = words.endswith(":") and not re.search(SUPPOSED, words)
                supposing = supposing[:1] if is_plain else supposing  # The piece of the region.
                for at in world.everywhere(names, {}) if is_assumed or is_plain else ():
                    if all(world(x, at) for x in supposing):
                        assert world(formula, at), (seed, at, formula)
                        tested[number] += 1
                if words.endswith(":"):
                    lines.append(formula.args[0])
                elif words.endswith(("Adding these gives", "That is,")):
                    assert_sum(distorted, lines, formula.args[0])


def assert_sum(world, lines, whole):
    names = sorted(free_indices(Call("+", (whole, *lines))))
    for at in world.everywhere(names, {}):
        assert abs(sum(world(x, at) for x in lines) - world(whole, at)) < ERROR, whole


def checked(source, seeds):
    """Return the text of a case's proofs, and the share of their lines that some instance met."""
    case = from_text(source)
    found, tested = case.derive(full=True), Counter()
    assert [x.status for x in found.results] == ["ok"] * len(case.claims)
    for seed in range(seeds):
        read(found._steps, case._data, seed, tested)
    return " ".join(found.text().split()), sum(map(bool, tested.values())) / len(tested)


GENERAL = """
[parameters]
gamma = "[0, 1)"
w = "[0, 1]"
"phi(s)" = "real"
"psi(s)" = "real"
[mdp]
kind = "any"
discount = "gamma"
[policies]
pi.any = "history"
new.any = "stationary"
old.any = "stationary"
fixed.any = "deterministic"
either.mix = { new = "w", old = "1 - w" }
[variants]
hat.transitions = "any"
shaped.rewards = "reward(s, a) + gamma*sum(trans(s, a, t)*phi(t) for t in states) - phi(s)"
[define]
"A(s, a)" = "Q(old, s, a) - V(old, s)"
"lead(s)" = "sum(prob(new, s, a)*A(s, a) for a in actions(s))"
"backup(s, a)" = "reward(s, a) + gamma*sum(trans(s, a, t)*phi(t) for t in states)"
"greedy(s)" = "max(backup(s, a) for a in actions(s))"
"error(s, a, t)" = "trans(s, a, t) @ hat - trans(s, a, t)"
"""
UNIT = "all(0 <= reward(s, a) <= 1 for s, a in pairs)"
THEOREMS = [
    ("value(pi) - value(old) == sum(mu(pi, s, a)*A(s, a) for s, a in pairs)", None, "A(s, a)"),
    ("equivalent(pi, markov(pi))", None, "From Lemma A"),
    ("value(markov(either)) == w*value(new) + (1 - w)*value(old)", None, "Lemma A"),
    (
        "value(new @ hat) - value(new) == gamma*sum(mu(new @ hat, s, a)*error(s, a, t)*V(new, t) "
        "for s, a in pairs for t in states)",
        None,
        "P^hat",
    ),
    ("all(best_value(s) @ shaped == best_value(s) - phi(s) for s in states)", None, "Part 2."),
    ("all(V(new, s) >= V(old, s) for s in states)", "all(lead(s) >= 0 for s in states)", "lead(t)"),
    ("all(abs(V(pi, s) - 1) <= 1/(1 - gamma) for s in states)", UNIT, "Case 2."),
    (
        "all(best_value(s) - phi(s) <= max(abs(greedy(t) - phi(t)) for t in states)/(1 - gamma) "
        "for s in states)",
        None,
        "Fix any state",
    ),
    (
        "sum(start(s)*abs(phi(s) - psi(s)) for s in states) <= sum(start(s)*(abs(phi(s)) + "
        "abs(psi(s))) for s in states)",
        None,
        "Let W_1",
    ),
    ("value(pi) > 0", "all(reward(s, a) > 0 for s, a in pairs)", "ε_1"),
    ("all(prob(fixed, s, a)^2 == prob(fixed, s, a) for s, a in pairs)", None, "deterministic"),
    ("all(sum(prob(uniform, s, a) for a in actions(s)) == 1 for s in states)", None, "uniform"),
    ("sum(mu(pi, s) for s in states if phi(s) > 0) <= mu(pi)", None, "[φ(s) > 0]"),
    ("mu(pi) > 0", "any(start(s) > 0 for s in states)", "Proof"),
]


@pytest.mark.parametrize(("that", "assume", "expected"), THEOREMS)
def test_a_proof_on_every_mdp(that, assume, expected):
    claim = f'[[claims]]\nthat = "{that}"\n' + (f'assume = ["{assume}"]' if assume else "")
    text, share = checked(GENERAL + claim, 4)
    assert expected in text
    assert share > 0.5


def test_a_proof_at_the_worst_place():
    """Few instances meet the supposition, so this mainly checks that the lines add up."""
    that, assume = (f"all({x}(s) >= phi(s) for s in states)" for x in ("best_value", "greedy"))
    text, _ = checked(GENERAL + f'[[claims]]\nthat = "{that}"\nassume = ["{assume}"]', 2)
    assert "worst place" in text


def test_the_policy_gradient():
    text, share = checked(
        """
        assume = ["all(prob(pi, s, a) > 0 for s, a in pairs)"]
        parameters = { gamma = "[0, 1)", theta = "(0, 1)", "b(s)" = "real" }
        mdp = { kind = "any", discount = "gamma" }
        policies.pi = { any = "stationary", smooth_in = "theta" }
        define."push(s, a)" = "mu(pi, s, a)*diff(log(prob(pi, s, a)), theta)"
        [[claims]]
        that = "diff(value(pi), theta) == sum(push(s, a)*(Q(pi, s, a) - b(s)) for s, a in pairs)"
        """,
        3,
    )
    assert "the derivative of" in text
    assert share == 1


def test_every_policy_on_a_written_mdp():
    text, share = checked(
        """
        parameters = { gamma = "[0, 1)", p = "[0, 1]" }
        policies.pi.any = "history"
        [mdp]
        discount = "gamma"
        start = "s"
        transitions.s = { left = { s = "1" }, right = { t = "p", end = "1 - p" } }
        transitions.t = { left = { s = "1" }, right = { end = "1" } }
        rewards = { s = { left = "0", right = "0" }, t = { left = "1", right = "1" } }
        [[claims]]
        that = "value(pi) <= gamma*p/(1 - gamma^2*p)"
        [[claims]]
        that = "value(pi) == value(markov(pi))"
        """,
        4,
    )
    assert "μ^π(s, left)" in text
    assert share == 1


def test_a_proof_in_pieces_of_the_region():
    claim = "value(pi)*(1 - gamma)*(w - 1/2) <= max(w - 1/2, 0)"
    text, share = checked(GENERAL + f'[[claims]]\nthat = "{claim}"\nassume = ["{UNIT}"]', 8)
    assert text.count("Where ") > 1
    assert share == 1


def test_no_letter_of_a_proof_is_the_cases_own():
    text, share = checked(
        """
        parameters = { gamma = "[0, 1)", t = "[0, 1]", G = "[0, 1]", "u(s)" = "real" }
        mdp = { kind = "any", discount = "gamma" }
        policies.b.any = "stationary"
        define."ahead(s, e)" = "sum(trans(s, e, n)*u(n) for n in states)"
        variants.a.rewards = "t*reward(s, a) + G*(u(s) - gamma*ahead(s, a))"
        [[claims]]
        that = "all(V(b @ a, s) == t*V(b, s) + G*u(s) for s in states)"
        """,
        3,
    )
    assert "Σ[x, c]" in text
    assert "G^" not in text
    assert share == 1


def test_the_visits_of_two_optimal_policies_are_told_apart():
    text, share = checked(
        """
        parameters.gamma = "[0, 1)"
        mdp = { kind = "any", discount = "gamma" }
        variants.less.rewards = "reward(s, a) - 1"
        [[claims]]
        that = "best_value() @ less <= best_value()"
        """,
        4,
    )
    assert "G^(* @ less)" in text
    assert share == 1
