"""The chain of a policy, its occupancy, and its Markov policy."""
