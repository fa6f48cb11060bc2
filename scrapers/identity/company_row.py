"""What a row of the table `companies` holds of its catalog row."""

import re

import msgspec

from scrapers.catalog.company import Company
from scrapers.catalog.duplicates import url_suffix
from supervisor import storable
from supervisor.shared import without_logins

NOT_STORED = 0


class CompanyRow(msgspec.Struct, array_like=True, gc=False):
    """The columns of `companies` that a catalog edit may write.

    `catalog_steps` stores it as an array, so a new field goes last.
    """

    id: int
    listed: bool
    name: str  # unique in its job
    url: str
    country: str = ""
    catalog_id: str = ""
    catalog_name: str = ""  # the name as the catalog wrote it, where `name` had to differ
    board_url: str = ""
    selector: str = ""
    source: str | None = None  # only read

    @classmethod
    def of(cls, company: Company) -> "CompanyRow":
        return cls(
            NOT_STORED,
            True,
            company.name,
            without_logins(storable(company.url)),
            company.country,
            company.id,
            company.shared_name,
            company.board_url and without_logins(storable(company.board_url)),
            storable(company.selector or ""),
        )

    def cells(self) -> tuple[str, ...]:
        """The fields that come from the catalog."""
        return msgspec.structs.astuple(self)[2:-1]

    def written_name(self) -> str:
        """The first release kept no `catalog_name`, so the URL that it added is taken off."""
        if self.catalog_name or " (" not in self.name:
            return self.catalog_name or self.name
        name, suffix, number = self.name.rpartition(url_suffix(self.url))
        return name if suffix and re.fullmatch(r"( \d+)?", number) else self.name

    def set_aside(self) -> "CompanyRow":
        """The row under a name of its own, so that another company can have its name."""
        name = f"{self.name} (former #{self.id})"
        return msgspec.structs.replace(self, name=name, catalog_name=self.written_name())
