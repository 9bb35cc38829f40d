"""Exact scalars, expressions, parameter regions and signs."""
