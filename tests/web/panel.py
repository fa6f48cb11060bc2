"""A real `stepclock web`, a client that holds it to its OpenAPI description, and a browser tab."""

import re
from functools import cached_property

import jsonschema
import requests

from tests.helpers import wait_until

TOKEN, READ_TOKEN = "full-0123456789abcdef", "read-0123456789abcdef"
TOKENS = {"STEPCLOCK_WEB_TOKEN": TOKEN, "STEPCLOCK_WEB_READ_TOKEN": READ_TOKEN}
# Markup that would run, or leave an element with the id "planted", if it were not kept as text.
HOSTILE = (
    "\"'></title></pre><img id=planted src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
)


class Panel:
    """Starts the web process of a project, which ends it when it is closed."""

    def __init__(self, project, *arguments, tokens=TOKENS, listen="127.0.0.1:0"):
        environment, project.env = project.env, project.env | tokens
        self.process = project.start("web", "--listen", listen, *arguments)
        project.env = environment
        line = self.process.stdout.readline()
        assert line.startswith("The panel is at"), project.stderr(self.process)
        self.url = line.split()[-1].removesuffix("/")
        self.token = tokens.get("STEPCLOCK_WEB_TOKEN")
        self.session = requests.Session()
        self.session.trust_env = False

    def request(self, method, path, token=..., headers=(), **options):
        """One request, with the full token unless `token` is another or None."""
        token = self.token if token is ... else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | dict(headers)
        response = self.session.request(
            method, self.url + path, headers=headers, allow_redirects=False, timeout=60, **options
        )
        self.session.cookies.clear()
        return response

    @cached_property
    def description(self):
        return self.request("GET", "/api/v1/openapi.json").json()

    def api(self, method, path, status=200, **options):
        """The JSON of a route under /api/v1. It must have this status, and be as described."""
        response = self.request(method, f"/api/v1{path}", **options)
        assert response.status_code == status, response.text
        [operation] = [
            operations[method.lower()]
            for template, operations in self.description["paths"].items()
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), f"/api/v1{path}".split("?")[0])
            and method.lower() in operations
        ]
        described = operation["responses"][str(status) if status != 410 else "default"]
        content = described["content"][response.headers["content-type"]]
        records = {n: _closed(s) for n, s in self.description["components"]["schemas"].items()}
        schema = content["schema"] | {"components": {"schemas": records}}
        jsonschema.Draft202012Validator(schema).validate(response.json())
        return response.json()

    def all_of(self, path, limit=2):
        """Every item of a paged list, read in small pages."""
        items, after = [], None
        while True:
            page = self.api("GET", path, params={"limit": limit, "after": after})
            assert len(page["items"]) <= limit
            items += page["items"]
            if (after := page["next"]) is None:
                return items

    def run_to_end(self, job, **options):
        """Start a run, and return it once it has ended."""
        run = self.api("POST", f"/jobs/{job}/runs", 202, json=options)["id"]
        return self.ended(run)

    def ended(self, run):
        wait_until(lambda: self.request("GET", f"/api/v1/runs/{run}").json()["ended_at"], 90)
        return self.api("GET", f"/runs/{run}")


def _closed(schema):
    """A record's schema, made to refuse any field that it does not describe."""
    return {"additionalProperties": False} | schema if "properties" in schema else schema


class Tab:
    """A page of Chromium that notes each dialog, script error and breach of the policy."""

    def __init__(self, context, panel):
        self.page, self.panel, self.problems = context.new_page(), panel, []
        self.page.on("dialog", lambda dialog: (self.problems.append(dialog), dialog.dismiss()))
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("console", self._note_policy_breach)

    def _note_policy_breach(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)

    def sign_in(self, token=TOKEN, path="/"):
        self.page.goto(self.panel.url + path)
        self.page.get_by_label("Token").fill(token)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        return self

    def open(self, path, status=200):
        """Go to a view, check it, and return its text."""
        assert self.page.goto(self.panel.url + path).status == status
        return self.check()

    def press(self, name, role="button"):
        """Use a button or a link by keyboard, and return the text of the view that follows."""
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=name, exact=True).first.press("Enter")
        return self.check()

    def check(self):
        """No hostile text has become markup, and nothing is wider than the window."""
        found = self.page.evaluate(
            """() => ({
                planted: document.querySelectorAll("#planted, body script").length,
                links: [...document.links].filter(a => !/^https?:/.test(a.href)).map(a => a.href),
                overflow: document.documentElement.scrollWidth > innerWidth,
            })"""
        )
        assert found == {"planted": 0, "links": [], "overflow": False}, self.page.url
        assert not self.problems
        return self.page.inner_text("body")
