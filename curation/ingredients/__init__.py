"""All that is about food: the splitter for ingredient labels, and the default prompt and schema."""

from pathlib import Path

DEFAULT_PROMPT = Path(__file__).with_name("prompt.txt")
DEFAULT_SCHEMA = Path(__file__).with_name("fields.json")
