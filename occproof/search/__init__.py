"""Choose how to decide a claim, and search for counterexamples."""
