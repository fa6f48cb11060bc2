"""Take docs/panel.png from `stepclock demo --web`: python -m scripts.panel_picture"""

from playwright.sync_api import sync_playwright

from benchmarks import harness
from tests.faults import FLAGS, chromium
from tests.helpers import ROOT

with harness.project() as project, sync_playwright() as playwright:
    demo = project.start("demo", "--web")
    url = demo.stdout.readline().split()[-1]
    assert any("Ctrl-C ends" in line for line in demo.stdout), project.stderr(demo)
    browser = playwright.chromium.launch(executable_path=chromium(), args=FLAGS)
    page = browser.new_page(viewport={"width": 1180, "height": 1020}, device_scale_factor=1.5)
    page.goto(f"{url}runs/1")
    # The picture need not say what this machine is called.
    page.screenshot(path=ROOT / "docs/panel.png", style="#facts > :last-child { display: none }")
    demo.terminate()
    assert demo.wait(60) == 0
