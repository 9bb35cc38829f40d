"""The claim language and the three verdicts."""
