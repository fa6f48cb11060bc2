"""Telling systemd how we are, if it asked."""

import contextlib
import os
import socket


def tell(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, kind) as out:
            out.sendto("\n".join(lines).encode(), address.replace("@", "\0", address[0] == "@"))
