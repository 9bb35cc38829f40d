"""Every fact that is cited and not computed, and every outside decider.

An engine that relies on one calls `trust.cite`. `docs/verdicts.md` prints this list, and
`tests/decide/test_rules.py` tests each entry against numbers.
"""

from enum import Enum


class Rule(Enum):
    """Each has a statement, and the reason why it holds."""

    def __init__(self, statement: str, reason: str) -> None:
        self.statement, self.reason = statement, reason

    @property
    def label(self) -> str:
        """The name that users see."""
        return self.name.lower().replace("_", "-")

    # Outside deciders

    Z3 = (
        "Conditions for which z3 finds no solution have none.",
        "It is trusted. A solution that it does find is only a guess, and is checked.",
    )
    ARB = (
        "A constant lies in the ball that Arb computes for it.",
        "It is trusted: its ball arithmetic rounds outward.",
    )
    SCIPY = (
        "The paths and strongly connected components of a graph are those that SciPy finds.",
        "It is trusted where they decide what is 0, sure or infinite. It uses integers alone. "
        "A small graph is searched without it.",
    )
    STORM = (
        "A PRISM or JANI model has the states, transitions and rewards that Storm builds.",
        "It is trusted, in exact arithmetic. Each row is validated afterwards.",
    )
    GYMNASIUM = (
        "An environment is the table of transitions that Gymnasium gives for it.",
        "It is trusted. Its floats become fractions, as the case's notes say.",
    )

    # Functions and series

    ELEMENTARY_BOUNDS = (
        "exp and log increase; 1 + x < eˣ and (1 − x)eˣ < 1 unless x = 0; 1 − 1/x < log x < x − 1 "
        "unless x = 1; and a power of a positive base is positive, and monotone in base and "
        "exponent.",
        "Convexity, and induction on the exponent.",
    )
    EXPANSIONS = (
        "As w grows, any positive power of w outgrows every power of log w, and likewise for "
        "log w and log log w. Near u = 0, exp(u), log(1 + u) and (1 + u)ᵃ differ from their "
        "Taylor polynomials of n terms by O(uⁿ).",
        "l'Hôpital's rule, and Taylor's theorem.",
    )
    CRITICAL_POINTS = (
        "Where a differentiable function's slope is nowhere 0 on an interval, it is monotone, so "
        "its supremum there is a limit at an end, or on integers a value at an end.",
        "The mean value theorem, and Darboux's.",
    )
    GAUSS_TEST = (
        "A positive sequence with ratio λ(1 + α/n + r(n)), where λ > 0 and the sum of the sizes "
        "of r is finite, grows like λⁿnᵅ. Its series converges just if λ < 1, or λ = 1 and "
        "α < −1. Also Σ (−1)ⁿ/n converges.",
        "Take logarithms, and compare with Σ nᵅ (Gauss; Leibniz).",
    )
    LOGARITHMIC_SERIES = (
        "Summed from n = 0, where they converge and z ≠ 0, Σ zⁿ/(n + 1) = −log(1 − z)/z and Σ "
        "z²ⁿ/(n + ½) = log((1 + z)/(1 − z))/z. Also Σ (1/(n + ½) − 1/(n + 1)) = 2 log 2.",
        "The Taylor series of the logarithm, and Abel's theorem at the ends.",
    )
    SERIES_TAIL = (
        "A tail whose terms alternate and shrink to 0 lies between 0 and its first term. If "
        "(n + 1)a(n) − (n + 2)a(n + 1) lies between c·a(n) and C·a(n) from N on, with a > 0 and "
        "c > 0, the tail lies between (N + 1)a(N)/C and (N + 1)a(N)/c.",
        "Leibniz's test, and Kummer's: the differences telescope.",
    )
    SPECTRAL_RADIUS = (
        "No eigenvalue lies outside the unit disc, if a matrix is substochastic, or is block "
        "triangular with substochastic blocks on its diagonal.",
        "The powers of each block are bounded.",
    )

    DOMINANT_ROOT = (
        "The greatest real part of an eigenvalue is the greatest real mean of two, and the square "
        "of the greatest modulus is the greatest real product of two. If no root of a monic real "
        "polynomial lies to the right of a real one, that one is at most x just if no Taylor "
        "coefficient at x is negative, and below x just if all are positive.",
        "Pair an eigenvalue with its conjugate, and multiply out the real factors of degree 1 "
        "and 2. This is a form of the Routh-Hurwitz and Schur-Cohn conditions.",
    )
    POSITIVE_PIVOTS = (
        "A nonnegative matrix M has a spectral radius below 1 just if every leading principal "
        "minor of I − M is positive.",
        "Both say that I − M is a nonsingular M-matrix (Hawkins and Simon).",
    )

    # Occupancies of finite MDPs

    UNIQUE_FLOW = (
        "On a finite chain with a discount below 1, or off the closed classes, x = start + γxP "
        "has one solution: the expected discounted visits. Likewise v = r + γPv for values.",
        "The powers of γP tend to 0 there, so Neumann's series converges.",
    )
    RECURRENCE = (
        "A trajectory that enters a finite closed class almost surely plays each of its pairs "
        "infinitely often, at the rates of its stationary law.",
        "The ergodic theorem for finite chains.",
    )
    BIAS = (
        "On a finite chain whose powers have the Cesàro limit L, the gain is g = Lr, and the "
        "bias is the one h with h = r - g + Ph and Lh = 0.",
        "Puterman, Markov Decision Processes (1994), Section 8.2.",
    )
    OCCUPANCY_SIGN = (
        "An occupancy is at least 0. It is positive just at the pairs that can be played: at any "
        "time before the horizon, or with a discount of 0, at the first step.",
        "It is a sum of probabilities.",
    )
    CHANCE = (
        "The chance that the episode ends, or that it reaches a state, lies between 0 and 1. The "
        "chance of ending is at least that of ending in the first steps.",
        "Each is the probability of an event.",
    )
    FLOW_EQUATION = (
        "Any policy's finite occupancy satisfies μ(t) = start(t) + γ Σ μ(s, a) P(s, a, t).",
        "Add up, over all times, the equation that gives one time's law from the last.",
    )
    OCCUPANCY_TAIL = (
        "Mass m adds at most m/(1 − γ) visits. With no discount it adds at most 2mL, if the next "
        "round has L steps, rounds grow at most B-fold, and at most 1/(2B) survives each.",
        "Both are geometric series.",
    )
    MISSING_ROWS = (
        "If an occupancy, a value, the chance of ending or of a path, or whether one policy "
        "covers another, is the same whichever single action, or all alike, a Markov policy plays "
        "where it has no row, then it does not depend on those rows. Likewise a gain, and a gain "
        "and a bias together. For numbers other than the chance of a path, there must be no "
        "horizon.",
        "The first three have their extremes at single actions. The chance of a path is a product "
        "of a row's entries, and what can be reached grows with a row's support. Gain and "
        "bias lead the Laurent series of a value.",
    )
    REALIZING_POLICY = (
        "In a finite MDP, if a stationary policy has the occupancy μ, so has the one that plays "
        "μ(s, a)/μ(s) where μ(s) is finite and positive, and where it is infinite, the actions of "
        "infinite occupancy, uniformly.",
        "The first rows are forced. The others lie in closed classes, where only the support "
        "matters.",
    )
    END_COMPONENTS = (
        "In a finite MDP with no discount, every policy has a finite occupancy just if no state "
        "can be reached from which some policy is sure never to end the episode.",
        "If none can, with n states, every policy ends within each n steps with a chance that is "
        "bounded away from 0.",
    )
    BELLMAN_BOUND = (
        "In a finite MDP, if v ≥ r + γPv for every action, no policy is worth more than v. With "
        "no discount, a policy whose charges are finite almost surely ends, or stays in an end "
        "component that charges nothing; there v must be at least what staying earns.",
        "The first T rewards add up to at most v(start) − γᵀE[v(s_T)], and the pairs that are "
        "played for ever form an end component.",
    )
    GAIN_BOUND = (
        "If g + h ≥ r + Ph for every action of an end component, no policy that stays in it has a "
        "gain above g.",
        "Its first T rewards add up to at most Tg + h(start) − E[h(s_T)].",
    )
    WEAK_DUALITY = (
        "If λ ≥ 0, the best value of f among the policies with c ≥ 0 is at most the best value of "
        "f + λc among all. Each mixture of policies is a policy, and one that comes to a cycle "
        "may go round it any number of times, on average, before it goes on.",
        "Where c ≥ 0, f ≤ f + λc. A policy may toss its coins at the start.",
    )
    SUFFICIENT_STATISTIC = (
        "If a payoff reads only the state, the action, the time, which of some states were "
        "visited and the discounted visits so far, no policy gains by remembering more.",
        "Those form the state of an MDP, in which the payoff is a sum of rewards.",
    )
    MARKOV_SUFFICES = (
        "If every policy's occupancy is finite and there is no horizon, each is that of a "
        "stationary policy. Only optima over policies cite this.",
        "Theorem 1 of Laroche, Tachet des Combes and Buckman, which is proved for each written "
        "policy without it.",
    )
    GROWING_PHASES = (
        "In a phase of L steps whose finite chain has one recurrent class, with law ν, and no "
        "ending, the expected plays of each pair are Lν to within a constant, and the chance of "
        "finishing outside that class falls geometrically in L. "
        "If the episode surely ends instead, the chance of lasting L steps falls geometrically.",
        "The chain forgets its start geometrically. Borel and Cantelli's lemma then says which "
        "pairs are played for ever.",
    )
    SHARES_AT_PHASE_ENDS = (
        "At a state of infinite occupancy, the least and greatest limit points of a share are "
        "found at the ends of phases. Over rounds of bounded length, the limit of a round's own "
        "share serves, if it has one.",
        "Within a phase the share is nearly a quotient of linear functions, so monotone; and the "
        "theorem of Stolz and Cesàro.",
    )

    # Walks and intervals

    LEAST_SOLUTION = (
        "A stationary policy's occupancy on a walk is the least solution of its flow equation, "
        "which is fixed by the chance of coming back from far out.",
        "The theory of birth and death chains: that chance is a sum of products of odds, or the "
        "smaller root of a quadratic.",
    )
    NO_INVARIANT_MASS = (
        "On a walk or an interval, a policy's occupancy μ is also that of its Markov policy π̃ if "
        "it solves π̃'s flow equation and there is a discount; or its mass is finite (on an "
        "interval, with every step one way); or there is one trajectory, which never returns.",
        "The excess over the least solution would be an invariant measure, and there is none.",
    )
    OWN_MARKOV_POLICY = (
        "A stationary policy is its own Markov policy, wherever its occupancy is positive and "
        "finite.",
        "There μ(s, a) is μ(s) times the chance that it plays a.",
    )
    TOTAL_MASS = (
        "If the whole occupancy M is finite, (1 − γ)M + γE = 1, where E is the sum of γᵗ times "
        "the chance that step t ends the episode. So with no ending, M is 1/(1 − γ), "
        "or ∞ at γ = 1.",
        "Add up the flow equation over all states.",
    )

    # Every MDP

    PROBABILITIES = (
        "The start, each row of transitions with its chance of ending, and each row of a "
        "stationary policy are at least 0 and sum to 1. A deterministic row has "
        "π(a)π(b) = δ(a, b)π(a), and a uniform one has equal entries.",
        "They are probability distributions.",
    )
    FIRST_STEP = (
        "With a discount below 1, a stationary policy has V = Σ πQ and Q = r + γPV, and its "
        "expected discounted visits from state to state are G = I + γP_πG.",
        "Condition on the first step. These are Bellman's equations.",
    )
    FIRST_STATE = (
        "With a discount below 1, any policy's occupancy is the mean, over the first state, of its "
        "occupancy from that state; and V(s) is the sum of mean reward times the latter.",
        "Condition on the first state.",
    )
    SUM_OVER_TIME = (
        "With a discount below 1, μ(s, a) is the sum over n of γⁿ times the chance of (s, a) at "
        "time n, and the expected return is the sum of γⁿE[Rₙ]. Under a stationary policy that "
        "chance is the chance of s times the policy's chance of a in s.",
        "These are the definitions, with the expectation taken term by term, as each series "
        "converges absolutely.",
    )
    MEAN_REWARD = (
        "Under any policy, E[Rₙ] is the sum over pairs of the chance of (s, a) at time n times "
        "r(s, a).",
        "Given all that came before, a step's reward has the mean of its pair.",
    )
    EMPIRICAL_MEAN = (
        "The expected empirical occupancy of K trials is that of one: (1 − γ) times the sum over "
        "n of γⁿ times the chance of the pair at time n, or, in the average setting and for a "
        "stationary policy, the Cesàro limit of those chances.",
        "The trials have one law. Bounded convergence takes the expectation inside the limit.",
    )
    LINEAR_EXPECTATION = (
        "A bounded random vector X has E[c + ⟨b, X⟩] = c + ⟨b, E[X]⟩.",
        "An expectation is an integral.",
    )
    MIXTURE = (
        "A mixture's occupancy is the weighted sum of its parts'.",
        "Condition on the part that is drawn.",
    )
    MARKOV_POLICY = (
        "With a discount below 1, μ(s, a) = μ(s) π̃(s, a), whatever row π̃ is given where μ(s) = 0.",
        "It is the definition of π̃, or both sides are 0.",
    )
    FORMULA_POLICY = (
        "Under a greedy policy, the mean of its formula at a state is at least the formula at each "
        "action. Valid weights have a positive sum, and π(s, a) times that sum is the weight of a.",
        "A greedy policy plays only maximisers. The rest is the definition of the weights' policy.",
    )
    OPTIMAL_POLICY = (
        "With a discount below 1, the supremum of V(s) over all policies is attained at every "
        "state by one deterministic policy, and that has V(s) ≥ Q(s, a) at every pair.",
        "Bellman's optimality operator is a contraction, and a greedy policy has its fixed point.",
    )
    DIFFERENTIATION = (
        "With a discount below 1, a stationary policy's occupancy and values are differentiable "
        "where the policy and the MDP are, and their relations may be differentiated.",
        "By Cramer's rule they are rational in those numbers, with a denominator that is not 0.",
    )
    PADDING = (
        "Giving a state copies of one of its actions, which no policy plays, changes no occupancy "
        "and no value, the optimum included.",
        "It changes no trajectory's law, and a copy is worth what its original is.",
    )

    # Returns and utilities

    RETURN_MOMENTS = (
        "Let M hold the means of (γρ)ᵏ from one node to the next. If no block of M with a "
        "spectral radius of 1 or more leads to a reward, the moments up to order k solve "
        "X = ρ(r + γX′). If one leads to rewards of one sign alone, the k-th is infinite. If the "
        "mean converges absolutely, the variance is the sum over t of Mᵗ, for k = 2, times each "
        "step's variance.",
        "Minkowski's inequality; a sum's power is at least the sum of the powers; and the "
        "increments of a martingale are orthogonal.",
    )
    JENSEN = (
        "The expected negentropy of a mean of K empirical occupancies is at most 0, and exceeds "
        "that of their expectation by at least the sum of the variances over 2K.",
        "On [0, 1], x log x is at most 0 and x log x − x²/2 is convex: Jensen's inequality. So "
        "such a proof of Remark 3.2 or Theorem 4.2 of Santos, Sardinha and Melo is no independent "
        "check.",
    )
    CHEBYSHEV_SERIES = (
        "On [0, 1], the Chebyshev series of x log x cut at degree m ≥ 1 errs by at most "
        "1/(2m(m + 1)). Moving x by δ ≤ 1/e moves x log x by at most −δ log δ.",
        "Its k-th coefficient is ±1/(k(k² − 1)), and no Chebyshev polynomial exceeds 1.",
    )
    ENTROPY_CONVEXITY = (
        "On a simplex of two or more coordinates, Σ d log d − (c/2)‖d‖² is convex just if c ≤ 2. "
        "If some coordinates are added up before Σ d log d is taken, it is convex just if c ≤ 0.",
        "For Σ v = 0, Σ v²/d ≥ ‖v‖₁² ≥ 2 Σ v², with equality at two coordinates of ½ each. "
        "Between coordinates that are added up, it is flat.",
    )
    HESSIAN_TEST = (
        "A smooth function is convex on a simplex just if its Hessian is positive semidefinite "
        "along it.",
        "Restrict it to each line.",
    )
