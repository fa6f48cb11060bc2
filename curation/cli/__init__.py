"""The commands `stepclock terms` and `stepclock labels`."""

from curation.cli.label_commands import labels
from curation.cli.term_commands import terms

__all__ = ["labels", "terms"]
