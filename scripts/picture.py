"""Draw docs/status.svg from a real `status` and `show`: python -m scripts.picture"""

import re

from rich.console import Console
from rich.text import Text

from benchmarks import harness
from stepclock_demo import site
from tests.helpers import ROOT, wait_until

JOBS = """
clocks.render = "8s"
jobs.germany = {kind = "scrape", catalog = "companies.csv", every = "6h"}
jobs.backup = {kind = "command", command = ["true"], cron = "11 0 * * *"}
"""


def is_hanging(project):
    return any(run["done"] == 97 for run in project.snapshot()["live"])


with site.serving() as address, harness.project() as project:
    rows = (f"{name},{address}/company/{n}\n" for n, name in enumerate(site.COMPANIES))
    project.write("companies.csv", "name,url\n" + "".join(rows))
    project.configure(JOBS)
    project.cli("run", "backup")
    project.serve()
    wait_until(lambda: is_hanging(project))
    status = project.cli("status").stdout
    wait_until(lambda: not project.snapshot()["live"])
    timeline = project.cli("show", 2).stdout.replace(f"{ROOT}/", "")

text = Text(f"$ stepclock status\n{status}\n$ stepclock show 2\n{timeline.rstrip()}")
for pattern, style in ((r"(?m)^\$.*", "bold"), (r"\b(healthy|succeeded|ok)\b", "green")):
    text.highlight_regex(pattern, style)
text.highlight_regex(r"│[^│\n]*│.*timed_out", "bright_red")
console = Console(record=True, width=104)
console.print(text)
# The template's web font would have every reader's browser call a third party.
picture = re.sub(r"(?s)@font-face \{.*?\}", "", console.export_svg(title="", unique_id="t"))
(ROOT / "docs/status.svg").write_text(picture)
