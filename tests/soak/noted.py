"""The user's module of the soak's `python` jobs. It notes each call in a file, as evidence."""

import fcntl
import json
import os
import time

HANGS, FAILS_FIRST = "n0", "n1"


def items():
    """Each item carries the name of its listing, which tells one run's calls from another's."""
    listing = os.urandom(8).hex()
    return [{"name": f"n{n}", "listing": listing} for n in range(int(os.environ["ITEMS"]))]


def call(item):
    job, notes = os.environ["JOB"], os.environ["NOTES"]
    note = {"job": job, **item, "call": os.urandom(8).hex(), "at": time.time(), "beside": None}
    with open(f"{notes}/{job}.{item['name']}", "a+") as lock:
        lock.seek(0)
        last_listing = lock.read()
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            note["beside"] = last_listing
        lock.truncate(0)
        lock.write(item["listing"])
        lock.flush()
        with open(f"{notes}/calls", "a") as calls:
            calls.write(json.dumps(note) + "\n")
        time.sleep(600 if item["name"] == HANGS else 0.3)
    if item["name"] == FAILS_FIRST and last_listing != item["listing"]:
        raise RuntimeError("its first call in a run fails")
    return note
