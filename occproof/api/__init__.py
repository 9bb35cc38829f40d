"""The public functions and classes, which `occproof` re-exports."""
