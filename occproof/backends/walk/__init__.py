"""Walks on the positions 0, 1, 2, …."""
