"""Made-up pages of single jobs."""

import json

TEXT = (
    "You will weld hulls and decks in our yard, with a crew of twelve, and train two apprentices. "
    "We offer thirty days of leave and a paid course each year."
)
MENU = '<nav><a href="/">Home</a> <a href="/about">About our yard</a></nav>'


def plain(title, body=f"<p>{TEXT}</p>", head=""):
    main = f"<main><h1>{title}</h1>{body}</main>"
    return f"<html><head><title>{title}</title>{head}</head><body>{MENU}{main}</body></html>"


def markup(title, **fields):
    job = {"@type": "JobPosting", "title": title, "description": f"<p>{TEXT}</p>"} | fields
    return f'<script type="application/ld+json">{json.dumps(job)}</script>'


def declared(title, **fields):
    return plain(title, "", markup(title, **fields))


def at(city, country):
    return {"jobLocation": {"address": {"addressLocality": city, "addressCountry": country}}}
