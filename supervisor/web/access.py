"""Decides who may read and act: tokens, browser sessions, and the Host and Origin checks."""

import hashlib
import hmac
import ipaddress
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple
from urllib.parse import urlsplit

from supervisor.errors import InputError
from supervisor.loopback import is_loopback, split_listen
from supervisor.web.errors import Refusal

TOKEN_VARIABLE, READ_TOKEN_VARIABLE = "STEPCLOCK_WEB_TOKEN", "STEPCLOCK_WEB_READ_TOKEN"
SESSION_SECONDS = 30 * 86400
SHORTEST_GOOD_TOKEN = 16
SAFE_METHODS = ("GET", "HEAD")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_SESSION = re.compile(r"(\d{1,12})\.([0-9a-f]{64})", re.ASCII)


class Role(Enum):
    FULL = "full"
    READ = "read"


class PublicUrl(NamedTuple):
    """The address at which browsers reach the panel through a reverse proxy."""

    origin: str  # as a browser sends it
    host: str
    path: str  # empty, or with a slash at its start and none at its end


def parse_listen(text: str) -> tuple[str, int]:
    """HOST:PORT. With no host, it is loopback."""
    host, port = split_listen(text.strip())
    if not (port.isdecimal() and int(port) < 65536):
        raise InputError(f'--listen takes an address and a port, as in 127.0.0.1:8400: "{text}"')
    return host, int(port)


def parse_public_url(text: str) -> PublicUrl:
    try:
        url = urlsplit(text.strip())
        path, usual_port = url.path.rstrip("/"), {"http": 80, "https": 443}[url.scheme]
        plain = not (url.username or url.query or url.fragment) and url.netloc.isascii()
        if url.hostname and plain and _PATH.fullmatch(path):
            netloc = url.netloc.lower()
            netloc = netloc.rpartition(":")[0] if url.port == usual_port else netloc
            return PublicUrl(f"{url.scheme}://{netloc}", url.hostname, path)
    except (KeyError, ValueError):
        pass
    raise InputError("--url takes the panel's address, such as https://ops.example.com/stepclock")


@dataclass(frozen=True)
class Access:
    """The rules of one web process. With no token, whoever can reach loopback may do all."""

    tokens: Mapping[Role, str] = field(repr=False)
    listen_host: str
    public: PublicUrl | None = None

    @classmethod
    def from_environment(
        cls, environment: Mapping[str, str], listen_host: str, public: PublicUrl | None
    ) -> "Access":
        """Read the tokens.

        Raises InputError if the panel would be open to other machines without one.
        """
        variables = {Role.FULL: TOKEN_VARIABLE, Role.READ: READ_TOKEN_VARIABLE}
        given = {role: environment.get(name, "").strip() for role, name in variables.items()}
        tokens = {role: token for role, token in given.items() if token}
        if tokens and given[Role.FULL] == given[Role.READ]:
            raise InputError(f"{READ_TOKEN_VARIABLE} must differ from {TOKEN_VARIABLE}")
        for role, token in tokens.items():
            if not (token.isascii() and token.isprintable()):
                raise InputError(f"{variables[role]} must be ASCII, since it is sent in a header")
        for host in (listen_host, public.host if public else listen_host):
            if not (tokens or is_loopback(host)):
                raise InputError(
                    f"other machines can reach {host}, so it takes a token; set {TOKEN_VARIABLE} "
                    "to a secret, such as one from `openssl rand -hex 32`"
                )
        return cls(tokens, listen_host, public)

    @property
    def root(self) -> str:
        """The path that every address of the panel starts with."""
        return self.public.path if self.public else ""

    def role_of_token(self, offered: str) -> Role | None:
        # Digests are of one length, so the comparison does not reveal a token's length either.
        digest = _digest(offered.strip())
        matches = [r for r, t in self.tokens.items() if hmac.compare_digest(digest, _digest(t))]
        return matches[0] if matches else None

    def new_session(self, role: Role, now: float) -> str:
        """A cookie's value: an expiry, signed with the token. A new token ends every session."""
        expires = str(int(now + SESSION_SECONDS))
        return f"{expires}.{_sign(self.tokens[role], expires)}"

    def role_of_session(self, cookie: str, now: float) -> Role | None:
        if (parts := _SESSION.fullmatch(cookie)) and int(parts[1]) > now:
            for role, token in self.tokens.items():
                if hmac.compare_digest(parts[2], _sign(token, parts[1])):
                    return role
        return None

    def check_host(self, header: str) -> Refusal | None:
        """Refuse a name that is not ours, by which a site could rebind its DNS to this address."""
        host = _host_in(header)
        ours = {self.public.host} if self.public else set()
        if self.tokens:
            ours |= {self.listen_host.lower(), socket.gethostname().lower()}
        if is_loopback(host) or host in ours or (self.tokens and _is_ip_address(host)):
            return None
        why = "this panel does not answer to that host name; start it with --url and its address"
        return Refusal(403, "wrong_host", why)

    def check_proxy(self, headers: Mapping[str, str]) -> Refusal | None:
        """With no token, refuse what a proxy passes on, since it may come from any machine."""
        if self.tokens or self.public or not any(name in headers for name in _PROXY_HEADERS):
            return None
        return Refusal(403, "wrong_host", f"behind a proxy, set {TOKEN_VARIABLE} and --url")

    def check_origin(
        self, method: str, headers: Mapping[str, str], *, is_page: bool, has_session: bool
    ) -> Refusal | None:
        """Refuse what another site makes a browser send. Only a link to a page may be followed."""
        origin, host = headers.get("origin"), headers.get("host", "").lower()
        if origin is not None:
            behind_proxy = self.public and _host_in(host) == self.public.host
            direct = () if behind_proxy else (f"http://{host}", f"https://{host}")
            allowed = origin in direct or (self.public and origin == self.public.origin)
        elif headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            is_link = headers.get("sec-fetch-dest") == "document"
            allowed = is_page and is_link and method in SAFE_METHODS
        else:
            allowed = method in SAFE_METHODS or not has_session
        if allowed:
            return None
        why = "this request is not from the panel's own pages; behind a proxy, start it with --url"
        return Refusal(403, "wrong_origin", why)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="backslashreplace")).digest()


def _sign(token: str, expires: str) -> str:
    return hmac.new(token.encode(), f"stepclock session {expires}".encode(), "sha256").hexdigest()


def _host_in(header: str) -> str:
    return re.sub(r":\d+\Z", "", header).strip("[]").lower()


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
