import pytest

from supervisor import ConfigError, load_config
from supervisor.runs.kinds import load_jobs

JOB = '[jobs.a]\nkind = "command"\ncommand = ["true"]\n'
SHARED = 'database = "postgresql://me:hunter22@db/x"\n'


def load(tmp_path, text):
    (tmp_path / "stepclock.toml").write_text(text)
    config = load_config(tmp_path / "stepclock.toml")
    load_jobs(config)
    return config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('statedir = "x"', 'unknown key "statedir"; did you mean "state_dir"?'),
        ("[limits]\nbrowser = 1", 'in [limits]; did you mean "browsers"?'),
        ('[clocks]\nbrowsr = "1s"', 'did you mean "browser"?'),
        (JOB + 'evry = "1h"', 'in [jobs.a]; did you mean "every"?'),
        ('[jobs.a]\nkind = "comand"', 'did you mean "command"?'),
        ("[jobs.a]\n", '"kind" is missing'),
        ('[jobs.a]\nkind = "command"', '"command" is missing'),
        ('[jobs.a]\nkind = "command"\ncommand = "ls -l"', "command is a list"),
        ('[jobs."a b"]', "job name"),
        ("[limits]\nchildren = 0", "limits.children"),
        (JOB + 'timeout = "soon"', "jobs.a.timeout: 'soon' is not a duration"),
        (JOB + 'every = "1h"\ncron = "* * * * *"', "not both"),
        (JOB + 'cron = "61 * * * *"', 'cron "61 * * * *"'),
        (JOB + 'cron = "0 0 * * *"\ntimezone = "Mars/Olympus"', "unknown timezone"),
        (JOB + "processes = 500", "raise limits.processes"),
        (JOB + 'timeout = "1m"\n[clocks]\ngrace = "10m"', "above the grace"),
        ('[clocks]\ndb = "1ms"', "the smallest value that would do is 0.1s"),
        ('[logs]\nlevel = "loud"', 'logs.level: "loud" is not one of debug, info, warning, error'),
        (JOB + "memory = 500", 'jobs.a.memory: 500 has no unit; write "500MB"'),
        ('database = "mysql://x"', "database must be"),
        ('[metrics]\nlisten = "0.0.0.0:9000"', "loopback"),
        ('[notify]\nwebhook = "file:///etc/passwd"', "http://"),
        ("state_dir = ", "line 1"),
        ("state_dir = “here”", "curly quotes"),
        (SHARED + '[clocks]\ndb = "30s"\nlease = "60s"', "would do is 66s"),
    ],
)
def test_an_error_names_its_cause(tmp_path, text, message):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, text + "\n")
    assert message in str(caught.value)


def test_paths_are_relative_to_the_file_and_a_windows_file_reads_the_same(tmp_path):
    config = load(tmp_path, '\ufeffstate_dir = "here"\r\nlimits.children = "3"\r\n')
    assert config.limits.children == 3
    assert config.log_dir == tmp_path / "here/logs"
    assert config.database == f"sqlite:///{tmp_path}/here/stepclock.db"


def test_a_short_lease_scales_the_database_clock_down(tmp_path):
    ladder = load(tmp_path, SHARED + '[clocks]\nlease = "6s"').database_ladder()
    assert [(rung.name, rung.seconds) for rung in ladder] == [
        ("db", 2),
        ("lease", 6),
        ("hold", 300),
    ]


def test_the_flag_beats_the_variable_which_beats_the_folder(project):
    for name in ("stepclock", "variable", "flag"):
        project.write(f"{name}.toml", JOB.replace("jobs.a", f"jobs.{name}"))
    assert list(project.json("check")["jobs"]) == ["stepclock"]
    project.env["STEPCLOCK_CONFIG"] = "variable.toml"
    assert list(project.json("check")["jobs"]) == ["variable"]
    assert list(project.json("check", "-c", "flag.toml")["jobs"]) == ["flag"]
    assert list(project.json("-c", "flag.toml", "check")["jobs"]) == ["flag"]


def test_a_choice_may_be_in_any_case(tmp_path):
    assert load(tmp_path, '[logs]\nlevel = "WARNING"').logs.level == "warning"
