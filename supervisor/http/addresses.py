"""Host names as they go on the wire, and the policy that refuses private addresses (SSRF).

`private_hosts` names the hosts that may have a private address. None turns the policy off, for
addresses that the user configured. The HTTP client and the browser's proxy share these checks.
"""

import re
import socket
from collections.abc import Collection
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote, urlsplit

from supervisor.http.errors import InvalidUrl, PrivateAddress

DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_URL_LENGTH = 8000
# An address that drops packets must leave time for the host's next one.
CONNECT_SECONDS_BEFORE_NEXT = 3.0

# IPv6 ranges whose last 32 bits are the IPv4 address that a packet ends up at.
_EMBEDS_IPV4 = [ip_network(block) for block in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]
_FORBIDDEN_IN_NAME = re.compile(r"[\x00-\x20\x7f#%/:<>?@\[\\\]^|]")


@lru_cache(maxsize=128)  # One request asks about its URL many times.
def host_of(url: str) -> str:
    """The host of an http or https URL in ASCII (IDNA 2008). Raises InvalidUrl for any other."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in DEFAULT_PORTS:
            raise InvalidUrl(url, "only http and https are fetched")
        if not parts.hostname or parts.port == 0 or len(url) > MAX_URL_LENGTH:
            raise ValueError
        is_ipv6 = ":" in parts.hostname
        return parts.hostname if is_ipv6 else _ascii_name(unquote(parts.hostname))
    except ValueError:
        raise InvalidUrl(url, "not a valid address") from None


@lru_cache(maxsize=128)
def origin_of(url: str) -> str:
    """The URL's scheme, host and port, spelled the same for every URL of one origin."""
    host, parts = host_of(url), urlsplit(url)
    if ":" in host:
        host = f"[{host}]"
    if parts.port in (None, DEFAULT_PORTS[parts.scheme]):
        return f"{parts.scheme}://{host}"
    return f"{parts.scheme}://{host}:{parts.port}"


def with_ascii_host(url: str) -> str:
    """The URL with an international host name spelled as `host_of` spells it."""
    host, parts = host_of(url), urlsplit(url)
    login, at, authority = parts.netloc.rpartition("@")
    if ":" in host or (authority.isascii() and "%" not in authority):
        return url
    port = f":{parts.port}" if parts.port else ""
    return parts._replace(netloc=f"{login}{at}{host}{port}").geturl()


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if any(address in block for block in _EMBEDS_IPV4):
            return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
        if address.sixtofour:
            return is_public(address.sixtofour)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast


def check_name(host: str, private_hosts: Collection[str] | None) -> None:
    """Refuse `localhost` and private IP literals. Behind a proxy, no more can be checked."""
    if _may_be_private(host, private_hosts):
        return
    host = _bare(host)
    literal = _ip_literal(host)
    if f".{host}".endswith(".localhost") or (literal is not None and not is_public(literal)):
        raise _refusal(host)


def resolve(host: str, port: int, private_hosts: Collection[str] | None) -> list[str]:
    """The host's checked IP addresses. Connect to these, as a second lookup could give others."""
    check_name(host, private_hosts)
    answers = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not _may_be_private(host, private_hosts) and not all(
        is_public(ip_address(address)) for address in addresses
    ):
        raise _refusal(host)
    # IPv4 first: with no route for IPv6, trying it can use up the whole timeout.
    return sorted(addresses, key=lambda address: ":" in address)


def _ascii_name(name: str) -> str:
    if not name.isascii():
        import idna  # Its tables are large, and few names need them.

        # Python's own codec is IDNA 2003, which makes "straße" another host, "strasse".
        labels = idna.uts46_remap(name, std3_rules=False).split(".")
        name = ".".join(
            label if label.isascii() else idna.alabel(label).decode() for label in labels
        )
    name = name.lower().removesuffix(".")
    if _FORBIDDEN_IN_NAME.search(name) or not all(0 < len(label) < 64 for label in name.split(".")):
        raise ValueError
    return name


def _may_be_private(host: str, private_hosts: Collection[str] | None) -> bool:
    # A set, so that a lone string passed by mistake is not searched for substrings.
    return private_hosts is None or _bare(host) in set(private_hosts)


def _bare(host: str) -> str:
    return host.strip("[]").rstrip(".").lower()


def _ip_literal(host: str) -> IPv4Address | IPv6Address | None:
    try:
        # inet_aton also reads the short, octal and hexadecimal spellings that resolvers accept.
        return ip_address(host.partition("%")[0] if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return None


def _refusal(host: str) -> PrivateAddress:
    return PrivateAddress(host, "a private address that the job doesn't name")
