"""A reader of the feed, written as the manual says."""

# What a read may change without an event.
SILENT = ("last_seen", "company", "url", "date")


def replay(changes, copy=None):
    """The open postings, by id, that a reader holds after these changes."""
    copy = dict(copy or {})
    for change in changes:
        posting = change["posting"]
        if change["event"] == "closed":
            copy.pop(posting["id"], None)
        else:
            copy[posting["id"]] = posting
    return copy


def by_id(postings):
    return {posting["id"]: posting for posting in postings}


def content(copy):
    return {id: {k: v for k, v in row.items() if k not in SILENT} for id, row in copy.items()}


def told(changes):
    return [(change["event"], change["posting"]["title"]) for change in changes]
