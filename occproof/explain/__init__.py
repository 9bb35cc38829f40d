"""Derivations: the engines' work, written as equations and their reasons."""
