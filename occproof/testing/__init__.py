"""Regression tests on theorems: Hypothesis strategies for exact MDPs and policies.

pytest imports this package to reach the plugin, so Hypothesis is imported only on first use.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from occproof.testing.strategies import mdps, policies, stationary_policies

__all__ = ["mdps", "policies", "stationary_policies"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    from occproof.testing import strategies

    return getattr(strategies, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
