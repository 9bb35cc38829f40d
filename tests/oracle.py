"""An independent reading of a case's data, by fractions and floats. It imports nothing of ours.

A policy's memory is a plain tuple, stepped one action at a time, as the manual describes it.
Numbers are rationals, or the name of a parameter, or "1 - name".
"""

from collections import defaultdict
from fractions import Fraction

import numpy as np


class Oracle:
    def __init__(self, data, **point):
        self.mdp, self.point = data["mdp"], point
        self.policies = {"uniform": {"play": "uniform"}, **data.get("policies", {})}
        self.discount = self.number(self.mdp["discount"])
        self.pairs = [(s, a) for s, row in self.mdp["transitions"].items() for a in row]

    def number(self, raw):
        if isinstance(raw, str) and raw.startswith("1 - "):
            return 1 - self.number(raw[4:])
        return Fraction(self.point.get(raw, raw))

    def law(self, raw):
        table = raw if isinstance(raw, dict) else {raw: 1}
        return {key: self.number(x) for key, x in table.items() if self.number(x)}

    def outcomes(self, s, a):
        """Yield next state, reward and probability."""
        reward = self.mdp.get("rewards", {}).get(s, {}).get(a, 0)
        lottery = reward if isinstance(reward, list) else [{"value": reward, "prob": 1}]
        for target, p in self.law(self.mdp["transitions"][s][a]).items():
            for entry in lottery:
                if chance := p * self.number(entry["prob"]):
                    yield target, self.number(entry["value"]), chance

    def _rule(self, rule, s):
        actions = self.mdp["transitions"][s]
        row = rule.get(s, rule.get("*")) if isinstance(rule, dict) else rule
        uniform = row == "uniform" or len(actions) == 1
        return dict.fromkeys(actions, Fraction(1, len(actions))) if uniform else self.law(row)

    def _inner(self, policy, memory):
        if "mix" in policy:
            return self.policies[memory[0]]
        phase = policy["phases"][memory[0]]
        return self.policies[phase["follow"]] if "follow" in phase else {"play": phase["play"]}

    def first(self, policy, phase=0):
        if "mix" in policy:
            return {
                (name, inner): w * p
                for name, w in self.law(policy["mix"]).items()
                for inner, p in self.first(self.policies[name]).items()
            }
        if "phases" in policy:
            phase %= len(policy["phases"])
            steps = policy["phases"][phase].get("steps")
            left = None if steps is None else self.number(steps)
            if left == 0:
                return self.first(policy, phase + 1)
            inner = self.first(self._inner(policy, (phase,)))
            return {(phase, left, memory): p for memory, p in inner.items()}
        return self.law(policy["start"]) if "modes" in policy else {None: 1}

    def act(self, policy, memory, s):
        if "play" in policy:
            return self._rule(policy["play"], s)
        if "modes" in policy:
            return self._rule(policy["modes"][memory], s)
        return self.act(self._inner(policy, memory), memory[-1], s)

    def update(self, policy, memory, seen):
        if "play" in policy:
            return {None: 1}
        if "modes" in policy:
            for switch in policy["switch"]:
                if all(switch.get(key, x) == x for key, x in {**seen, "from": memory}.items()):
                    return self.law(switch["to"])
            return {memory: 1}
        head = memory[:-1]
        if "phases" in policy and memory[1] is not None:
            if memory[1] == 1:
                return self.first(policy, memory[0] + 1)
            head = (memory[0], memory[1] - 1)
        inner = self.update(self._inner(policy, memory), memory[-1], seen)
        return {(*head, new): p for new, p in inner.items()}

    def start(self, name):
        memories = self.first(self.policies[name]).items()
        return {(m, s): p * q for m, p in memories for s, q in self.law(self.mdp["start"]).items()}

    def steps(self, name, node):
        """Yield action, reward, next node and probability."""
        memory, s = node
        policy = self.policies[name]
        for a, p in self.act(policy, memory, s).items() if s != "end" else ():
            for target, reward, q in self.outcomes(s, a):
                seen = {"state": s, "action": a, "reward": reward, "next": target}
                for new, r in self.update(policy, memory, seen).items():
                    yield a, reward, (new, target), p * q * r

    def unrolled(self, name, horizon):
        """Return the exact discounted visits and reward of the first steps."""
        visits, value, here = dict.fromkeys(self.pairs, Fraction(0)), 0, self.start(name)
        for t in range(horizon):
            later = defaultdict(Fraction)
            for node, x in here.items():
                for a, reward, new, p in self.steps(name, node):
                    visits[node[1], a] += self.discount**t * x * p
                    value += self.discount**t * x * p * reward
                    later[new] += x * p
            here = later
        return visits, value

    def paths(self, name, length):
        """Return the chance of each possible sequence s0, a0, …, with up to `length` actions."""
        here = {((s,), (m, s)): x for (m, s), x in self.start(name).items()}
        found = defaultdict(Fraction)
        for _ in range(length):
            later = defaultdict(Fraction)
            for (past, node), x in here.items():
                for a, _, new, p in self.steps(name, node):
                    found[*past, a] += x * p
                    later[(*past, a, new[1]), new] += x * p
            here = later
        return found

    def chain(self, name):
        """Return the start, the transition matrix and the nodes' laws on pairs, as floats."""
        start = self.start(name)
        number, nodes, edges = {node: i for i, node in enumerate(start)}, list(start), []
        for i, node in enumerate(nodes):
            for a, _, new, p in self.steps(name, node):
                if new not in number:
                    number[new] = len(nodes)
                    nodes.append(new)
                edges.append((i, number[new], self.pairs.index((node[1], a)), float(p)))
        moves, plays = np.zeros((len(nodes),) * 2), np.zeros((len(nodes), len(self.pairs)))
        for i, j, k, p in edges:
            moves[i, j] += p
            plays[i, k] += p
        return np.array([float(start.get(node, 0)) for node in nodes]), moves, plays

    def undiscounted(self, name):
        """Return the visits, with inf where they keep growing, and the chance of ending."""
        start, power, plays = self.chain(name)
        series, sums = np.eye(len(start)), []
        for _ in range(24):
            series, power = series + series @ power, power @ power
            sums.append(start @ series @ plays)
        visits = np.where(sums[-1] - sums[-2] > 1e-3, np.inf, sums[-1])
        return dict(zip(self.pairs, visits, strict=True)), 1 - (start @ power @ plays).sum()
