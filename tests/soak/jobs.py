"""The soak's configuration file. A job whose name starts with `far-` runs on the cluster."""

from tests.soak.far_end import COMPANIES

LEASE, CLUSTER_LEASE = 8, 4
CAPS = {"children": 4, "browsers": 1}
OVERLAP = 99  # the exit status of `exclusive` if its lock is taken
CALLS, FUNCTION_ITEMS = 82, 20

SCRAPES, LABELS = ["sites", "far-sites"], ["labels", "far-labels"]
RETRIES = {"once": 0, "retried": 1, "far-once": 0, "far-retried": 1}  # of the `python` jobs
# The item rows of this job are refused throughout, so it has no right to any ping at all.
DOOMED = "doomed"
WORKING = [*SCRAPES, *LABELS, *RETRIES, "words", "calls", "exclusive", "each-second"]
PINGED = [job for job in [*WORKING, DOOMED] if job != "exclusive"]
PLANNED_ITEMS = (
    dict.fromkeys(SCRAPES, len(COMPANIES)) | dict.fromkeys(RETRIES, FUNCTION_ITEMS)
) | {"calls": CALLS}

# As with the defaults, a request may take as long as the cluster's lease.
_LOCAL = """
[cluster]
scheduler = "{scheduler}"
lease = "{cluster_lease}s"
wait = "15s"
{tls}
[limits]
children = {children}
browsers = {browsers}

[clocks]
db = "2s"
lease = "{lease}s"
http = "{cluster_lease}s"
render = "5s"
browser = "12s"
drain = "1s"
run = "100s"

[logs]
rotation = "1MB"
retention = "30s"

[jobs.words]
kind = "curate"
batch_size = 10
concurrency = 2
rows_per_run = 60
every = "5s"
{model}

[jobs.exclusive]
kind = "command"
command = ["flock", "-nFE{overlap}", "../lock", "sh", "-c", "{now} >>../ran; exec sleep 0.5"]
every = "0.4s"

[jobs.each-second]
kind = "command"
command = ["sh", "-c", "{now} >>../ticked; touch $TMPDIR/litter; setsid -f sleep 600"]
cron = "* * * * * *"

[jobs.doomed]
kind = "command"
command = ["true"]
every = "5s"

[jobs.calls]
kind = "calls"
every = "20s"
[jobs.calls.calls]
hangs = ["daemon_then_hangs", 0.5]
spins = ["holds_the_gil", 0.05]
"""
_MODEL = 'model = {{ base_url = "{url}", name = "mock", timeout = "{timeout}s" }}'
_SCRAPE = """
kind = "scrape"
catalog = "../companies.csv"
every = "25s"
"""
_LABEL = """
kind = "label"
rows = "../rows.csv"
key = "key"
input = ["text"]
schema = "../fields.json"
batch_size = 2
batches_per_child = 5
concurrency = 2
every = "5s"
{model}
"""
_PYTHON = """
kind = "python"
function = "noted:call"
items = "noted:items"
env = {{ JOB = "{job}", ITEMS = "{items}", NOTES = "{notes}" }}
retries = {retries}
concurrency = 3
setup_timeout = "8s"
item_timeout = "{timeout}s"
every = "10s"
"""


def is_far(job):
    return job.startswith("far-")


def configuration(*, scheduler, tls, model, pings, notes):
    model = _MODEL.format(url=model, timeout=CLUSTER_LEASE)
    text = _LOCAL.format(
        scheduler=scheduler,
        tls=tls,
        lease=LEASE,
        cluster_lease=CLUSTER_LEASE,
        model=model,
        overlap=OVERLAP,
        now="date +%s.%N",
        **CAPS,
    )
    text += "".join(f'n{number} = ["nothing"]\n' for number in range(CALLS - 2))
    tables = dict.fromkeys(SCRAPES, _SCRAPE) | dict.fromkeys(LABELS, _LABEL.format(model=model))
    for job, retries in RETRIES.items():
        # On a worker, a hung call outlasts the lease. Or its own clock would rule out an overlap.
        timeout = 2 * CLUSTER_LEASE if is_far(job) else 2
        tables[job] = _PYTHON.format(
            job=job, items=FUNCTION_ITEMS, notes=notes, retries=retries, timeout=timeout
        )
    for job, table in tables.items():
        text += f"\n[jobs.{job}]{table}" + "cluster = true\n" * is_far(job)
    for job in PINGED:
        header = f"[jobs.{job}]\n"
        text = text.replace(header, f'{header}ping = "{pings}/{job}"\n')
    return text
