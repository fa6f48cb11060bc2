"""The commands `stepclock terms`, `stepclock labels` and `stepclock eval`."""

from curation.cli.evaluate import evaluate
from curation.cli.label_commands import labels
from curation.cli.term_commands import terms

__all__ = ["evaluate", "labels", "terms"]
