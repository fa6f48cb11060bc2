import os

import pytest

from tests.scrapers.sites import Site


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


@pytest.fixture
def other():
    server = Site("127.0.0.2")
    yield server
    server.close()
