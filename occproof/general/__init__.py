"""Theorems on every finite MDP and every policy of a class."""
