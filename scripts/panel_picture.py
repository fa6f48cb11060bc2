"""Take docs/panel.png from `stepclock demo --web`: python -m scripts.panel_picture"""

from playwright.sync_api import sync_playwright

from benchmarks import harness
from tests.faults import FLAGS, chromium
from tests.helpers import ROOT

# Takes this machine's name and paths out, and stops the updates that would put them back.
ANONYMISE = """root => {
    clearTimeout(timer);
    document.querySelector("#facts > :last-child").remove();
    for (const pre of document.querySelectorAll("pre")) {
        pre.textContent = pre.textContent.replaceAll(root, "");
    }
}"""

with harness.project() as project, sync_playwright() as playwright:
    demo = project.start("demo", "--web")
    url = demo.stdout.readline().split()[-1]
    assert any("Ctrl-C ends" in line for line in demo.stdout), project.stderr(demo)
    browser = playwright.chromium.launch(executable_path=chromium(), args=FLAGS)
    page = browser.new_page(viewport={"width": 1180, "height": 1130})
    page.goto(f"{url}runs/1")
    page.evaluate(ANONYMISE, f"{ROOT}/")
    page.screenshot(path=ROOT / "docs/panel.png")
    demo.terminate()
    assert demo.wait(60) == 0
