import signal
import subprocess

from supervisor.processes import ledger
from supervisor.processes.linux import Identity, identify, is_alive, send_signals


def test_a_reused_pid_is_not_signalled_or_swept(tmp_path):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        real = identify(stranger.pid)
        earlier = Identity(real.pid, real.ticks - 1)
        send_signals(earlier, signal.SIGKILL)
        ledger.record(str(tmp_path / ledger.new_token()), [earlier])
        assert ledger.sweep_folder(str(tmp_path)) == 0
        assert not is_alive(earlier)
        stranger.terminate()
    assert stranger.returncode == -signal.SIGTERM


def test_a_ledger_from_another_boot_proves_nothing(tmp_path, monkeypatch):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        with monkeypatch.context() as patch:
            patch.setattr(ledger, "boot_id", lambda: "an earlier boot")
            ledger.record(str(tmp_path / ledger.new_token()), [identify(stranger.pid)])
        assert ledger.sweep_folder(str(tmp_path)) == 0
        stranger.terminate()
    assert stranger.returncode == -signal.SIGTERM


def test_a_stray_file_among_the_ledgers_matches_no_tree(tmp_path):
    token = ledger.new_token()
    with subprocess.Popen(["/bin/sleep", "60"], env={ledger.MARKER: token}) as another:
        (tmp_path / token[0]).write_text("notes")
        assert ledger.sweep_folder(str(tmp_path)) == 0
        another.terminate()
    assert another.returncode == -signal.SIGTERM
