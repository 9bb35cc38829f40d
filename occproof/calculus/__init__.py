"""Sums, series, limits and growth."""
