"""What `doctor` says of a job's file or query."""

import os
from pathlib import Path

from supervisor import Finding


def diagnose_source(file_key: str, file: Path | None, database_env: str | None) -> list[Finding]:
    """Check that the file exists, or that the variable with the database's URL is set."""
    if file and os.path.isfile(file):
        return [Finding(file_key, True, str(file))]
    if file:
        return [Finding(file_key, False, f"there is no file {file}", "correct the path")]
    if database_env and not os.environ.get(database_env):
        remedy = "set it where the supervisor starts"
        return [Finding("database", False, f"${database_env} is not set", remedy)]
    return []
