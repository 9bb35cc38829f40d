"""Optima over policies."""
