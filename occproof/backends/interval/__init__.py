"""MDPs on an interval of the real line."""
