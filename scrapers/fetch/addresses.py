"""Which addresses a page may lead to. Plain fetches and the browser's proxy share this policy."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from scrapers.protocol import ScrapeError

DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_URL_LENGTH = 8000
# IPv6 ranges whose last 32 bits are the IPv4 address that a packet ends up at.
_CARRY_IPV4 = [ip_network(block) for block in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]


def host_of(url: str) -> str:
    """The host of an http or https URL, as it goes on the wire. Refuses any other URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in DEFAULT_PORTS:
            raise ScrapeError(f"only http and https are fetched, not {url[:100]}")
        if not parts.hostname or parts.port == 0 or len(url) > MAX_URL_LENGTH:
            raise ValueError
        return parts.hostname.encode("idna").decode().rstrip(".")
    except ValueError:
        raise ScrapeError(f"not a valid address: {url[:100]}") from None


def origin_of(url: str) -> str:
    host, parts = host_of(url), urlsplit(url)
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if any(address in block for block in _CARRY_IPV4):
            return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
        if address.sixtofour:
            return is_public(address.sixtofour)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast


def check_name(host: str, named_host: str) -> None:
    """Refuse what is private without a look-up. Behind a proxy, that is all that can be known."""
    host = _plain(host)
    if host == named_host:
        return
    literal = _literal(host)
    if f".{host}".endswith(".localhost") or (literal is not None and not is_public(literal)):
        raise _refusal(host)


def check_resolved(host: str, addresses: list[str], named_host: str) -> None:
    """Refuse a name with a private address. The caller connects to these very addresses."""
    if _plain(host) != named_host and not all(is_public(ip_address(a)) for a in addresses):
        raise _refusal(host)


def resolve(host: str, port: int, named_host: str) -> list[str]:
    check_name(host, named_host)
    answers = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    check_resolved(host, addresses, named_host)
    # With no route for IPv6, trying it first can cost a whole clock.
    return sorted(addresses, key=lambda address: ":" in address)


def _plain(host: str) -> str:
    return host.strip("[]").rstrip(".").lower()


def _literal(host: str) -> IPv4Address | IPv6Address | None:
    try:
        # inet_aton also reads the short, octal and hexadecimal spellings that resolvers accept.
        return ip_address(host.partition("%")[0] if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return None


def _refusal(host: str) -> ScrapeError:
    return ScrapeError(f"refused to go to {host}: a private address that the catalog doesn't name")
