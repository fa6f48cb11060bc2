"""Tells whether a host is this machine, and reads the address to listen on."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """Whether `host` is a loopback address or "localhost". No name is looked up."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def split_listen(text: str) -> tuple[str, str]:
    """The host and the unchecked port of HOST:PORT. With no host, it is 127.0.0.1."""
    host, _, port = text.rpartition(":")
    return "127.0.0.1" if host in ("", "localhost") else host.strip("[]"), port
