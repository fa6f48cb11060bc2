"""A cluster's workers in the panel and the API."""

from tests.cluster.test_views import cluster, pose_as_supervisor, worker
from tests.store.history import past_the_guards
from tests.web.panel import HOSTILE, Panel


def test_the_overview_and_a_runs_pages_show_each_worker_as_text(project, new_tab):
    project.configure('[jobs.a]\nkind = "command"\ncommand = ["false"]')
    project.cli("run", "a")
    with past_the_guards(project) as database:
        database.execute("UPDATE run_items SET worker = ?", [HOSTILE])
    refused = worker("old", "refused", f"it has stepclock {HOSTILE}")
    pose_as_supervisor(project, cluster(worker(HOSTILE, tasks=1), refused))
    panel = Panel(project)
    assert panel.api("GET", "/status")["cluster"]["workers"][1]["reason"] == refused.reason
    for narrow in (False, True):
        tab = new_tab(panel, narrow).sign_in()
        assert "stepclock is degraded" in tab.check()
        ready, old = tab.page.locator("#workers tbody tr").all_inner_texts()
        assert HOSTILE in ready and "57 of 1,024" in ready
        assert refused.reason in old and "1,024" not in old
        assert HOSTILE in tab.page.locator("[id^=live-] tbody tr", has_text="there").inner_text()
        for path in ("/runs/1", "/runs/1/items", "/runs/1/items/1"):
            assert HOSTILE in tab.open(path)
