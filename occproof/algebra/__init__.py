"""Exact scalars."""
