import shutil
import tempfile
from pathlib import Path

import pytest

from tests.helpers import Project
from tests.postgres import Postgres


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
