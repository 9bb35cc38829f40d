"""How work that takes long tells a progress bar where it is."""

from collections.abc import Callable
from contextvars import ContextVar

on_progress: ContextVar[Callable[[float], None]] = ContextVar("on_progress", default=lambda _: None)
"""Is told which share of the work has been done."""
