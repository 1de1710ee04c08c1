import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Workers of ``pytest -n`` inherit one thread each, or they would fight for the cores."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real scenes and files whose terms keep them out of the repository."""
    if "PYG_HSI_TEST_DATA" not in os.environ:
        pytest.skip("PYG_HSI_TEST_DATA is not set")
    return Path(os.environ["PYG_HSI_TEST_DATA"])


@pytest.fixture
def fields():
    """A 24 x 30 x 12 cube of three noisy fields, and its class codes 1, 10 and 300."""
    rng = np.random.default_rng(0)
    index = np.zeros((24, 30), int)
    index[:, 12:] = 1
    index[13:, 17:] = 2
    cube = rng.uniform(1000, 3000, (3, 12))[index] + rng.normal(0, 80, (24, 30, 12))
    return cube.astype(np.float32), np.array([1, 10, 300])[index]
