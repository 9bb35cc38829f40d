"""Finite MDPs under policies whose memory has no bound."""
