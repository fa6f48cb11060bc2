"""All that is about food: the splitter for ingredient labels, and the default prompt and schema."""

import re
from pathlib import Path

DEFAULT_PROMPT = Path(__file__).with_name("prompt.txt")
DEFAULT_SCHEMA = Path(__file__).with_name("fields.json")
# A term that any model can label, to tell bad rows from an outage before any row is closed.
FIRST_CANARY = "water"
# No real label is longer. The limit also bounds the time that one row can take.
MAX_LABEL_LENGTH = 50_000
# The headers that the label's column may have, the preferred one first.
LABEL_COLUMNS = ("ingredients_text", "ingredients", "ingredient_list", "ingredients_list", "label")

_FOOD_WORDS = re.compile(
    r"\bfoods?\b|ingr[eé]di[eë]n|zutat|lebensmittel|\baliment|al+[eé]rg|vegan|vegetarian|gluten"
    r"|halal|kosher|nutriti|\be[ -]number",
    re.IGNORECASE,
)


def is_about_food(prompt: str) -> bool:
    return bool(_FOOD_WORDS.search(prompt))
