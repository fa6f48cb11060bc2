import shutil
import tempfile
from pathlib import Path

import pytest

from tests.helpers import Project
from tests.postgres import Postgres


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests with a timeout of their own are long. They go first, so that none runs on alone."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)
    for item in filter(_is_spare_twin, items):
        item.add_marker(pytest.mark.slow)


def _is_spare_twin(item):
    """The SQLite half of a test on both databases, unless it is of the store or of an upgrade."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    needs_both = any(word in item.nodeid for word in ("/store/", "release", "upgrade"))
    return params.get("any_project") == "sqlite" and not needs_both


@pytest.fixture
def temp():
    """A TMPDIR of the test's own, short enough for Chromium's sockets."""
    path = Path(tempfile.mkdtemp(prefix="t"))
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def project(tmp_path, temp):
    project = Project(tmp_path, temp, forks_commands=True)
    yield project
    project.close()


@pytest.fixture
def unforked(project):
    """For a test of how a process starts or ends: each command gets a new interpreter."""
    project.forks_commands = False


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def any_project(project, request):
    """A project on each of the databases in turn."""
    if request.param == "postgresql":
        project.database = request.getfixturevalue("postgres").new_database()
    return project
