import subprocess
import sys
from pathlib import Path

import pytest

from supervisor import ConfigError
from supervisor.config.database_url import database_url, describe_postgresql_url
from supervisor.passwords import mask_passwords, passwords_in, without_logins


@pytest.mark.parametrize(
    "rest",
    [
        "me:hunter2@db/x",
        "me:hunter2%40%2F@db:5432/x?sslmode=require",
        "me:hunter2?#+:@db/x",
        "me:hunter2@[::1]:5432/x",
        "me:hunter2@one:5432,two:5433/x?target_session_attrs=read-write",
        "me@db:/x",
        "db:5432/x?user=me@example&password=hunter2",
        "%2Frun%2Fpostgresql/x",
        "/x?host=/run/postgresql",
        "db?dbname=x&password=hunter2",
        "",
    ],
)
def test_what_libpq_reads_is_taken_and_shown_without_its_password(rest):
    url = database_url(f"postgres://{rest}", Path())
    assert url == f"postgresql+psycopg://{rest}"
    assert "hunter2" not in describe_postgresql_url(url)
    assert any("hunter2" in found for found in passwords_in(url)) == ("hunter2" in rest)


@pytest.mark.parametrize(
    "password", ["hun/ter", "hun@ter", "12/ter", "/ter", "h@n/ter", "h/n?t", "h[/n?t"]
)
def test_a_password_that_libpq_would_cut_is_refused(password):
    with pytest.raises(ConfigError, match="percent-encode") as refusal:
        database_url(f"postgresql://me:{password}@db/x", Path())
    assert password not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("http://me:p%40ss@proxy:3128", "p@ss"),
        ("me:p@ss@proxy:3128", "p@ss"),
        ("mysql://me:pa/ss@db/shop?user=a@b", "pa/ss"),
        ("postgresql://db/x?sslmode=require&password=pa%20ss", "pa ss"),
    ],
)
def test_passwords_are_found_however_they_are_written(url, password):
    assert password in passwords_in(url)


def test_passwords_are_taken_out_of_text():
    text = f"at http://me:{'p@' * 200}s@a.example/b@c and http://d.example:80/e@f"
    assert mask_passwords(text) == "at http://me:***@a.example/b@c and http://d.example:80/e@f"
    assert without_logins(text) == "at http://a.example/b@c and http://d.example:80/e@f"
    assert passwords_in("http://me@proxy:3128") == []


@pytest.mark.parametrize("url", ["sqlite:///own.db", "postgresql://me:hunter2@127.0.0.1:1/x"])
def test_status_loads_no_sqlalchemy(project, url):
    project.configure(f'database = "{url}"')
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("stepclock")]
    done = subprocess.run([*command, "status"], cwd=project.path, capture_output=True, text=True)
    assert "stepclock is" in done.stdout
    assert "supervisor.config" in done.stderr
    assert "sqlalchemy" not in done.stderr
