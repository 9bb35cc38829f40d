"""Exact linear solvers, and the substitution check that none can bypass."""
