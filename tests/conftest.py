import signal

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and untimed: a first example may have to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def heed_ctrl_c():
    """A job started in the background ignores the signal, and so would its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
