"""Whose fault a failure is."""

import errno
import pickle
import socket
import ssl

import pytest

from supervisor import HostError, Task, blame, run_task


def os_error(number):
    return OSError(number, errno.errorcode[number])


@pytest.mark.parametrize(
    ("error", "shortage", "this_hosts"),
    [
        (os_error(errno.EAGAIN), True, True),
        (os_error(errno.EMFILE), True, True),
        (os_error(errno.ENOBUFS), True, True),
        (os_error(errno.ENETUNREACH), False, True),
        (os_error(errno.EADDRNOTAVAIL), False, True),
        (socket.gaierror(socket.EAI_AGAIN, "no answer"), False, True),
        (RuntimeError("can't start new thread"), True, False),
        (socket.gaierror(socket.EAI_NONAME, "no such name"), False, False),
        (os_error(errno.ECONNREFUSED), False, False),
        (os_error(errno.EHOSTUNREACH), False, False),
        (TimeoutError("timed out"), False, False),
        (ssl.SSLError(1, "wrong version"), False, False),
    ],
)
def test_forks_sockets_and_look_ups(error, shortage, this_hosts):
    assert blame.is_shortage(error) == shortage
    assert isinstance(blame.connection_fault(error), HostError) == this_hosts


@pytest.mark.parametrize(
    ("message", "problem", "retry", "remedy"),
    [
        ("launch: Executable doesn't exist at /x", "there is no Chromium", False, "install"),
        ("launch\n[pid=1][err] No usable sandbox!", "sandbox can't start", False, "namespaces"),
        ("launch: spawn /x EAGAIN", "did not start: launch: spawn /x EAGAIN", True, ""),
        ("launch\n[err] a\n[err] fork: Cannot allocate memory", "start: fork: Cannot", True, ""),
        ("launch\n[pid=1][err] libnss3.so: not found", "start: libnss3.so: not found", False, ""),
        ("", "Chromium did not start", False, ""),
    ],
)
def test_chromiums_start_messages(message, problem, retry, remedy):
    error = blame.browser_start_fault(message, None)
    assert problem in error.problem
    assert error.retry == retry
    assert remedy in error.remedy if remedy else error.remedy is None


def test_a_remedy_survives_the_trip_from_a_child_and_a_pickle():
    with pytest.raises(HostError) as caught:
        run_task(Task(target="tests.faults:lacks_a_tool", name="call", timeout=60))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.problem, error.retry, error.remedy) == ("no tool", False, "install it")
        assert str(error) == "no tool; to mend it, install it"
