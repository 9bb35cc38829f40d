"""Write a benchmark workload twice: as a case file, and as the same chain in PRISM for Storm.

grid-N    N x N slippery grid, random policy in tenths, discount 9/10
random-N  N states with five random successors each, discount 9/10
gamma-N   grid-N with a symbolic discount g
slip-N    grid-N with a symbolic discount g and a symbolic slip p
best-N    the MDP of grid-N with random rewards, and no policy

In the PRISM file the discount is a step to a sink, so R=? [F "end"] equals mu(pi, s0). For best-N,
Rmax=? [F "end"] equals best_value().
"""

import random
from collections import Counter, defaultdict
from pathlib import Path

STEPS = {"east": (0, 1), "south": (1, 0), "west": (0, -1), "north": (-1, 0)}
Table = list[dict[str, dict[int, str]]]
Policy = list[dict[str, str]]


def grid(n: int, slip: str, rng: random.Random) -> tuple[Table, Policy]:
    steps = list(STEPS.values())
    table, policy = [], []
    for state in range(n * n):
        row = {}
        for i, action in enumerate(STEPS):
            terms = defaultdict(list)
            for turn, chance in ((0, f"1 - {slip}"), (1, f"{slip}/2"), (3, f"{slip}/2")):
                dx, dy = steps[(i + turn) % 4]
                x, y = state // n + dx, state % n + dy
                terms[x * n + y if 0 <= x < n and 0 <= y < n else state].append(chance)
            row[action] = {target: " + ".join(parts) for target, parts in terms.items()}
        table.append(row)
        tenths = Counter([*STEPS, *rng.choices(list(STEPS), k=6)])
        policy.append({action: f"{count}/10" for action, count in tenths.items()})
    return table, policy


def scattered(n: int, rng: random.Random) -> tuple[Table, Policy]:
    table = []
    for state in range(n):
        targets = [(state + 1) % n, *rng.sample(range(n), 4)]
        shares = Counter(targets + rng.choices(targets, k=15))
        table.append({"go": {target: f"{count}/20" for target, count in shares.items()}})
    return table, [{"go": "1"}] * n


def optimum(n: int, rng: random.Random) -> tuple[list[str], list[str]]:
    """Return the lines of best-N, as a case file and in PRISM."""
    table, _ = grid(n, "1/5", rng)
    sink = len(table)
    case = ["[mdp]", 'discount = "9/10"', 'start = "s0"']
    prism = ["mdp", "module grid", f"s : [0..{sink}] init 0;", f"[] s={sink} -> true;"]
    rewards = []
    for state, row in enumerate(table):
        for action, law in row.items():
            reward = rng.randrange(10)
            entries = ", ".join(f's{target} = "{chance}"' for target, chance in law.items())
            case.append(f"transitions.s{state}.{action} = {{ {entries} }}")
            case.append(f"rewards.s{state}.{action} = {reward}")
            updates = " + ".join(f"9/10*({c}) : (s'={t})" for t, c in law.items())
            prism.append(f"[{action}] s={state} -> {updates} + 1/10 : (s'={sink});")
            rewards.append(f"[{action}] s={state} : {reward};")
    prism += ["endmodule", f'label "end" = s={sink};', "rewards", *rewards, "endrewards"]
    return [*case, "[[claims]]", 'that = "best_value() > 0"'], prism


def saved(folder: Path, name: str, case: list[str], prism: list[str]) -> tuple[Path, Path]:
    case_path, prism_path = folder / f"{name}.toml", folder / f"{name}.prism"
    case_path.write_text("\n".join(case) + "\n")
    prism_path.write_text("\n".join(prism) + "\n")
    return case_path, prism_path


def write(folder: Path, name: str, seed: int = 1) -> tuple[Path, Path]:
    family, size = name.split("-")
    rng = random.Random(seed)
    if family == "best":
        return saved(folder, name, *optimum(int(size), rng))
    parameters = {"grid": [], "random": [], "gamma": ["g"], "slip": ["g", "p"]}[family]
    discount = "g" if parameters else "9/10"
    if family == "random":
        table, policy = scattered(int(size), rng)
    else:
        table, policy = grid(int(size), "p" if family == "slip" else "1/5", rng)

    case = ["[parameters]", *(f'{p} = "(0, 1)"' for p in parameters)]
    case += ["[mdp]", f'discount = "{discount}"', 'start = "s0"', "[mdp.transitions]"]
    rules = ["[policies.pi.play]"]
    sink = len(table)
    prism = ["dtmc", *(f"const double {p};" for p in parameters), "module chain"]
    prism.append(f"s : [0..{sink}] init 0;")
    for state, (row, rule) in enumerate(zip(table, policy, strict=True)):
        updates = []
        for action, law in row.items():
            entries = ", ".join(f's{target} = "{chance}"' for target, chance in law.items())
            case.append(f"s{state}.{action} = {{ {entries} }}")
            updates += [f"({discount})*({rule[action]})*({c}) : (s'={t})" for t, c in law.items()]
        entries = ", ".join(f'{action} = "{chance}"' for action, chance in rule.items())
        rules.append(f"s{state} = {{ {entries} }}")
        prism.append(f"[] s={state} -> {' + '.join(updates)} + (1-{discount}) : (s'={sink});")
    prism += [f"[] s={sink} -> true;", "endmodule", f'label "end" = s={sink};']
    prism.append("rewards s=0 : 1; endrewards")

    return saved(folder, name, [*case, *rules, "[[claims]]", 'that = "conserves(pi)"'], prism)
