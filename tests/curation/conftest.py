import os

import pytest

from tests.curation.agency import Agency
from tests.curation.kitchen import Kitchen
from tests.curation.mock_model import MockModel


@pytest.fixture
def model(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    model = MockModel()
    yield model
    model.close()


@pytest.fixture
def kitchen(project, model):
    return Kitchen(project, model)


@pytest.fixture
def any_kitchen(any_project, model):
    return Kitchen(any_project, model)


@pytest.fixture
def agency(project, model):
    return Agency(project, model)


@pytest.fixture
def any_agency(any_project, model):
    return Agency(any_project, model)
