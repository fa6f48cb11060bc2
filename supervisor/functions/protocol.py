"""What the supervisor and the children of a `python` job tell each other.

Nothing here can hold an object of the user's, since unpickling one would import the user's module.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from supervisor.browser.settings import BrowserSettings
from supervisor.errors import StepclockError
from supervisor.functions.packing import PackedFile
from supervisor.outcomes import Outcome
from supervisor.runs.secrets import named_as_secrets

# The steps around the user's function, whose own step is named "module:function".
IMPORT, LAUNCH, SETUP = "import", "launch", "setup"
OPEN_PAGE, CLOSE_PAGE = "open page", "close page"
START_STEPS = (IMPORT, LAUNCH, SETUP)


class Clocks(NamedTuple):
    """A job's clocks, in seconds."""

    setup: float  # a child's import, launch and setup together
    page: float  # to open an item's page, and again to close it; 0 with no browser
    item: float
    listing: float

    @property
    def attempt(self) -> float:
        """The longest that one attempt at an item can take, in a new child."""
        return self.setup + 2 * self.page + self.item


class Program(NamedTuple):
    """The user's code, and all that a child needs to run it. Functions are "module:name"."""

    folder: str  # the configuration file's, which goes first on `sys.path`
    cwd: str
    env: dict[str, str]
    params: dict[str, str]
    function: str
    setup: str | None
    has_items: bool
    items_function: str | None
    browser: BrowserSettings | None
    context: dict[str, Any]  # the options of each browser context
    clocks: Clocks
    single_use: bool  # each child takes one item
    secrets: tuple[str, ...] = ()  # the variables of `env` to hide, whatever they are called
    shipment: str | None = None  # on a worker: the key of the folder that stands in for `folder`

    def secret_values(self) -> list[str]:
        named = [self.env[name] for name in self.secrets if name in self.env]
        return [*named, *named_as_secrets(self.env), *named_as_secrets(self.params)]


class ShippingList(NamedTuple):
    """Which files a worker is sent, beside the Python files in `folder`."""

    folder: str
    patterns: list[str]
    private: list[str]  # files and folders that never go


class ItemTable(NamedTuple):
    path: str
    encoding: str | None
    sheet: str | None


class ListedItem(NamedTuple):
    name: str  # unique in its list, and as it is stored
    pickled: bytes
    problem: str | None = None  # why it can't be passed to the function
    failed_before: bool = False  # and is being redone, so failing again is no news


class Listing(NamedTuple):
    """What a child says of the items that it has written to the spool."""

    total: int
    warnings: list[str]


class Failure(NamedTuple):
    """An exception that the child caught."""

    phase: str  # our own step in which it was raised
    outcome: Outcome
    detail: str
    stack: str = ""
    step: str | None = None  # the innermost one, which may be the user's
    permanent: bool = False  # another attempt would end in the same way
    missing_module: str | None = None  # that an import did not find


class WithFiles(NamedTuple):
    """A worker's result, with the files that the call kept, named from the run's folder."""

    result: str | Failure
    files: list[PackedFile]


class ChildUnfit(StepclockError):
    """Carries a `Failure` out of a child that can take no more items. Raising it ends the child."""

    def __init__(self, failure: Failure, files: Sequence[PackedFile] = ()) -> None:
        super().__init__(failure)
        self.failure = failure
        self.files = list(files)  # from a worker

    def __str__(self) -> str:
        return self.failure.detail
