"""Logs of trajectories: their counts, the models and policies learnt from them, and sampling."""
