"""The far end of the demo: 98 made-up career pages, and a stand-in for a model server."""

import contextlib
import itertools
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

_PLACES = ("Alder", "Birch", "Cedar", "Dune", "Elm", "Fjord", "Glen")
_TRADES = ("Analytics", "Bakery", "Cargo", "Dynamics", "Energy", "Foods", "Glass")
COMPANIES = [
    f"{place} {trade} {form}" for form in ("GmbH", "AG") for place in _PLACES for trade in _TRADES
]
HUNG = 40
SCRIPTED = range(2, 87, 5)  # 17 of them
_ROLES = ("Backend Engineer", "Data Analyst", "Site Manager", "Payroll Accountant", "Buyer")
_CITIES = ("Berlin", "Hamburg", "Leipzig")

_ALLERGENS = {"milk": ["milk"], "butter": ["milk"], "egg": ["eggs"], "wheat flour": ["gluten"]}
_FOODS = (*_ALLERGENS, "apple", "carrot", "rice", "salt", "tomato", "lentils", "pepper", "basil")
_FORMS = (
    "dried",
    "fresh",
    "organic",
    "ground",
    "smoked",
    "roasted",
    "frozen",
    "raw",
    "whole",
    "fine",
)
TERMS = [f"{form} {food}" for food in _FOODS for form in _FORMS]
MODEL_TIMEOUT = 2
NEXT_DAY = threading.Event()  # Once it is set, the pages have other jobs.


def page(number: int, *, is_next_day: bool = False) -> str:
    roles = dict(enumerate(_ROLES[: 3 + number % 3]))
    if is_next_day:  # One job is retitled, one is filled, and two are new.
        roles |= {0: f"Senior {roles[0]}", 7: "Platform Engineer", 8: "Marketing Intern"}
        del roles[1]
    cards = "".join(
        f'<li class="job"><a href="/company/{number}/jobs/{1000 + n}">{role}</a> '
        f'<span class="location">{_CITIES[(number + n) % 3]}</span></li>'
        for n, role in roles.items()
    )
    body = f"<h1>Open positions</h1><ul>{cards}</ul>"
    if number == HUNG:
        body = '<div id="app"></div><script>while (true) {}</script>'
    elif number in SCRIPTED:
        fill = f"document.getElementById('app').innerHTML = {json.dumps(body)}"
        body = f'<div id="app"></div><script>{fill}</script>'
    return f"<!doctype html><title>Careers at {COMPANIES[number]}</title><body>{body}</body>"


def _answer(row: dict[str, Any]) -> dict[str, Any]:
    """The stand-in knows no more than the table above, and three words of job titles."""
    if title := row.get("title"):
        level = "senior" if "Senior" in title else "middle"
        return {"level": level, "technical": "Engineer" in title or "Analyst" in title}
    food = row["term"].partition(" ")[2]
    allergens = _ALLERGENS.get(food, [])
    vegan = "no" if {"milk", "eggs"} & {*allergens} else "yes"
    return {"term": row["term"], "canonical": food, "allergens": allergens, "vegan": vegan}


def completion(request: dict[str, Any]) -> dict[str, Any]:
    rows = json.loads(request["messages"][-1]["content"])
    items = [{"id": row["id"], **_answer(row)} for row in rows]
    message = {"role": "assistant", "content": json.dumps({"items": items})}
    return {"model": "stand-in", "choices": [{"message": message, "finish_reason": "stop"}]}


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Yields the address of both."""
    calls, closing = itertools.count(1), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = self.path.removeprefix("/company/")
            found = number.isdecimal() and int(number) < len(COMPANIES)
            body = page(int(number), is_next_day=NEXT_DAY.is_set()) if found else ""
            self.reply(200 if found else 404, "text/html", body)

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if next(calls) == 2:
                closing.wait(2 * MODEL_TIMEOUT)
            self.reply(200, "application/json", json.dumps(completion(request)))

        def reply(self, status: int, kind: str, body: str) -> None:
            with contextlib.suppress(OSError):  # The client may have given up.
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            closing.set()
            server.shutdown()
