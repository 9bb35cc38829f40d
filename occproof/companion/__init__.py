"""The companions to the two papers."""
