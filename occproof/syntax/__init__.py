"""The expression tree, its parser and its printer."""
