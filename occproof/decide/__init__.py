"""Pieces of the parameter region, the provers of signs, and the record of what was cited."""
