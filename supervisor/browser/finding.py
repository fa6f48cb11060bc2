"""Lists the Chromium programs that this machine may have, in the order to try them."""

import os
import shutil

from supervisor.errors import HostError

HEADLESS_SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")


def candidate_programs(setting: str | None) -> list[str | None]:
    """The programs to try. None stands for the headless shell in Playwright's own install.

    Shells come first. They render more than twice as many pages as a full browser, and Ubuntu's
    `chromium` is a snap, or a stub that only asks for one.
    """
    if setting is None:
        return [*_on_path(HEADLESS_SHELLS), None, *_on_path(FULL_BROWSERS)]
    if found := shutil.which(setting):
        return [os.path.abspath(found)]
    raise HostError(f'the browser "{setting}" is no program', False, "correct `chromium`")


def _on_path(names: tuple[str, ...]) -> list[str]:
    return [path for name in names if (path := shutil.which(name))]
