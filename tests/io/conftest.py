import logging

import pytest


@pytest.fixture(autouse=True)
def notes(caplog):
    """The library's notes, whatever the command line's tests have done to its logger."""
    logger = logging.getLogger("pyg_hsi")
    before, logger.propagate = logger.propagate, True
    with caplog.at_level(logging.INFO, "pyg_hsi"):
        yield caplog
    logger.propagate = before
