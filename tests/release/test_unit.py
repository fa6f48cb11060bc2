"""The unit file that the release installed still starts, watches, reloads and stops the service."""

import re
import shlex
import socket

from tests.release.deployment import RELEASED, Deployment, wait_until

UNIT = (RELEASED / "stepclock.service").read_text()


def commands(key, deployment, pid=0):
    for line in re.findall(rf"(?m)^{key}=(.*)", UNIT):
        line = line.replace("/opt/stepclock/bin/stepclock", str(deployment.command))
        line = line.replace("/etc/stepclock", str(deployment.path))
        yield shlex.split(line.replace("$MAINPID", str(pid)))


def test_the_released_unit_keeps_working(tmp_path):
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    with manager, Deployment(tmp_path) as deployment:
        manager.bind("")  # an abstract address that the kernel picks
        manager.settimeout(60)

        def hear(line):
            wait_until(lambda: line in manager.recv(4096).decode().splitlines())

        [start] = commands("ExecStart", deployment)
        address = "@" + manager.getsockname()[1:].decode()
        service = deployment.start(*start[1:], NOTIFY_SOCKET=address, WATCHDOG_USEC="30000000")
        hear("READY=1")
        manager.settimeout(30)  # WatchdogSec
        hear("WATCHDOG=1")
        hear("WATCHDOG=1")

        deployment.configure('[jobs.added]\nkind = "command"\ncommand = ["true"]\nevery = "1h"\n')
        for command in commands("ExecReload", deployment, service.pid):
            assert deployment.execute(*command).returncode == 0
        wait_until(lambda: deployment.json("runs", "--job", "added"))

        deployment.configure("[no_such_table]\n")
        assert deployment.execute(*next(commands("ExecReload", deployment))).returncode == 2
        service.terminate()
        assert service.wait(90) == 0  # TimeoutStopSec
