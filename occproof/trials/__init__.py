"""The second paper: average occupancies, and utilities of finitely many trials."""
