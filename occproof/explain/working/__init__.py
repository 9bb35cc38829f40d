"""The working under a claim that was decided by evaluation. No verdict rests on it."""
