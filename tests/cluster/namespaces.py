"""Several hosts on one machine: network namespaces on a bridge of their own. It takes root.

The bridge is in a namespace too, which the caller enters. So nothing reaches beyond it, and the
machine's own addresses never change, which would fail every page that a Chromium is loading.
"""

import contextlib
import ctypes
import ipaddress
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import trustme

SUBNET = ipaddress.ip_network("10.213.0.0/24")
BRIDGE = "hub"
_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def _ip(*args):
    done = subprocess.run(["ip", *map(str, args)], capture_output=True, text=True, timeout=30)
    if done.returncode:
        raise OSError(f"ip {' '.join(map(str, args))}: {done.stderr.strip()}")
    return done.stdout


def _mac(address):
    return "02:00:" + ipaddress.ip_address(address).packed.hex(":")


def _neighbour(address, device):
    """A fixed entry, since a failed ARP request would turn silence into "No route to host"."""
    return ["neighbour", "add", address, "lladdr", _mac(address), "dev", device, "nud", "permanent"]


def _check(status):
    if status:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))


@contextlib.contextmanager
def _own_namespace():
    """For this thread, and for the threads and processes that it starts meanwhile."""
    with open("/proc/thread-self/ns/net") as before:
        _check(_libc.unshare(_CLONE_NEWNET))
        try:
            _ip("link", "set", "lo", "up")
            yield
        finally:
            _check(_libc.setns(before.fileno(), _CLONE_NEWNET))


class Namespace(NamedTuple):
    name: str  # also that of its port on the bridge
    address: str

    @property
    def prefix(self):
        """Runs a command in the namespace, with the same pid and the same mounts."""
        return ["nsenter", f"--net=/run/netns/{self.name}", "--"]

    def cut(self):
        """Drop its packets in both directions. Connections go silent, and none is reset."""
        _ip("link", "set", self.name, "nomaster")

    def restore(self):
        _ip("link", "set", self.name, "master", BRIDGE)


class Network:
    """`hosts` are the namespaces, and `address` is the caller's end of their bridge.

    Until `close`, the calling thread has another loopback than the rest of the machine, so start
    servers afterwards. End the processes that run in the hosts before `close`.
    """

    def __init__(self, count):
        self.address, name = str(SUBNET[1]), f"sc{os.urandom(4).hex()}"
        self.hosts = [Namespace(f"{name}-{n}", str(SUBNET[n + 2])) for n in range(count)]
        with contextlib.ExitStack() as undo:
            undo.enter_context(_own_namespace())
            _ip("link", "add", BRIDGE, "address", _mac(self.address), "up", "type", "bridge")
            _ip("address", "add", f"{self.address}/24", "dev", BRIDGE)
            for host in self.hosts:
                self._join(host, undo)
            self._undo = undo.pop_all()

    def _join(self, host, undo):
        _ip("netns", "add", host.name)
        undo.callback(_ip, "netns", "delete", host.name)
        inner_end = ["peer", "eth0", "address", _mac(host.address), "netns", host.name]
        _ip("link", "add", host.name, "master", BRIDGE, "up", "type", "veth", *inner_end)
        _ip(*_neighbour(host.address, BRIDGE))
        inside = ["-netns", host.name]
        _ip(*inside, "address", "add", f"{host.address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            _ip(*inside, "link", "set", device, "up")
        for other in [self, *self.hosts]:
            if other is not host:
                _ip(*inside, *_neighbour(other.address, "eth0"))

    def close(self):
        self._undo.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Certificate(NamedTuple):
    """PEM files, for Dask's mutual TLS."""

    ca: Path
    cert: Path
    key: Path

    @property
    def worker_flags(self):
        return [f"--tls-{name}={path}" for name, path in self._asdict().items()]

    @property
    def scheduler_flags(self):
        return [f"--tls-ca-file={self.ca}", f"--tls-cert={self.cert}", f"--tls-key={self.key}"]

    @property
    def keys(self):
        """Lines for `[cluster]`."""
        return "".join(f'tls_{name} = "{path}"\n' for name, path in self._asdict().items())


class Authority:
    """A CA that writes its certificates into a folder."""

    def __init__(self, folder):
        self._ca, self._folder = trustme.CA(), Path(folder)
        self._ca.cert_pem.write_to_path(self._folder / "ca.pem")

    def issue(self, name):
        files = Certificate(*(self._folder / n for n in ("ca.pem", f"{name}.pem", f"{name}.key")))
        issued = self._ca.issue_cert(name)
        issued.cert_chain_pems[0].write_to_path(files.cert)
        issued.private_key_pem.write_to_path(files.key)
        return files
