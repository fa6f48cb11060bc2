from contextlib import closing

import pytest

from tests.service.receiver import Monitor


@pytest.fixture
def monitor():
    with closing(Monitor()) as server:
        yield server
