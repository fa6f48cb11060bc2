"""Names, signatures, flags, exit statuses, keys, JSON fields and metrics are as released."""

import pytest

from tests.release.deployment import RELEASED, Deployment
from tests.release.surface import COLLECTORS, broken

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def deployment(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.mark.parametrize("name", COLLECTORS)
def test_every_released_fact_holds(deployment, name):
    released = (RELEASED / f"{name}.txt").read_text().splitlines()
    assert released
    assert broken(released, COLLECTORS[name](deployment)) == []


def test_a_file_with_every_released_key_is_valid(deployment):
    (deployment.path / "all.toml").write_text((RELEASED / "every-key.toml").read_text())
    deployment.env |= {"MODEL_KEY": "not-a-real-key", "SHOP": "sqlite:///shop.db"}
    assert len(deployment.json("check", "-c", "all.toml")["jobs"]) == 6


def test_the_flags_of_run_are_taken(deployment):
    deployment.cli("run", "food", "--until-done", "--limit", 1, "--concurrency", 1, "-q")
    [item] = deployment.json("run", "germany", "--only", "Acme")["items"]
    assert item["name"] == "Acme"
    assert deployment.json("run", "germany", "--failed", status=None)["redo"]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("exec --timeout 60s true", 0),
        ("exec --timeout 60s false", 1),
        ("exec --timeout 0.2s --grace 0.1s sleep 600", 124),
        ("exec true", 125),
        ("exec --timeout 60s ./prompt.txt", 126),
        ("exec --timeout 60s no-such-program", 127),
        ("check -c prompt.txt", 2),
        ("init", 2),
        ("init -c new.toml", 0),
        ("no-such-command", 2),
        ("run hang", 1),
        ("resume often", 0),
        ("scrape http://gone.example/careers", 1),
    ],
)
def test_exit_status(deployment, command, status):
    deployment.cli(*command.split(), status=status)
