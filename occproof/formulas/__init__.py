"""What the user's formulas mean, and the regions that they describe."""
