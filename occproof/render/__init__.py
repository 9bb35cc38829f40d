"""Results as text, LaTeX and notebook output. Nothing is computed here."""
