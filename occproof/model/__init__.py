"""MDPs, policies, claims and derivations as frozen data."""
