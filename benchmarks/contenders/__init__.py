"""Programs that do one measure's work with one tool, and print JSON. Peers run in .venv-peers."""

# Without these, Chromium calls home.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Those of stepclock's own switches that save work. A tuned peer gets them all.
LEAN = [
    *QUIET,
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--enable-features=RenderDocument:level/crashed-frame",
    "--disable-site-isolation-trials",
]
