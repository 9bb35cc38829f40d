import gc
import os

import pytest
from commands import run_command
from hypothesis import HealthCheck, Phase, settings

# EXAMPLES=2000 searches longer, and with fresh seeds.
settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("EXAMPLES", "40")),
    derandomize="EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink] if "EXAMPLES" in os.environ else [Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def decided():
    """A list for whether each result of a property test was decided. Nine in ten must be."""
    record = []
    yield record
    assert record.count(False) <= len(record) / 10, "too many results were skipped as undecided"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="case.toml"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def cli():
    return run_command


def pytest_collection_finish():
    """Python's cycle collector would rescan every module and test, in a tenth of the time."""
    gc.freeze()
    gc.set_threshold(50_000)
