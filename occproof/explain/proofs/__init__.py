"""Proofs from the defining relations, as a paper would give them."""
