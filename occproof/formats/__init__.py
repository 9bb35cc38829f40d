"""Case files, read into validated models."""
