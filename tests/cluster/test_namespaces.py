"""The soak's cuts are only as real as this helper makes them."""

import json
import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.namespaces import BRIDGE, SUBNET, Network

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces take root")

RELAY = """
import os, select, socket, sys
link = socket.create_connection((sys.argv[1], sys.argv[2]), 30).detach()
while True:
    for ready in select.select([0, link], [], [])[0]:
        os.write(1 if ready else link, os.read(ready, 9) or sys.exit())
"""


def test_a_cut_is_silent_both_ways_and_the_connection_outlives_it():
    with Network(1) as network, socket.create_server((network.address, 0)) as listener:
        [host] = network.hosts
        listener.settimeout(30)
        command = [*host.prefix, sys.executable, "-c", RELAY, *map(str, listener.getsockname())]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(command, **pipes) as relay:
            link, (source, _) = listener.accept()
            with link:
                link.settimeout(30)
                assert source == host.address
                host.cut()
                link.sendall(b"in")
                relay.stdin.write(b"out")
                assert select.select([link, relay.stdout], [], [], 0.5)[0] == []
                host.restore()
                assert (link.recv(9), relay.stdout.read(9)) == (b"out", b"in")


def test_a_network_is_apart_from_the_machines_and_leaves_nothing():
    before = socket.if_nameindex()
    with Network(2) as network:
        routes = subprocess.check_output([*network.hosts[0].prefix, "ip", "-json", "route"])
        assert [route["dst"] for route in json.loads(routes)] == [str(SUBNET)]
        names = {host.name for host in network.hosts}
        assert {name for _, name in socket.if_nameindex()} >= {BRIDGE, *names}
        outside = ["nsenter", f"--net=/proc/{os.getppid()}/ns/net", "ip", "-json", "link"]
        assert len(json.loads(subprocess.check_output(outside))) == len(before)
    assert socket.if_nameindex() == before
    assert not names & {path.name for path in Path("/run/netns").iterdir()}
