"""The form in which names of places and countries are compared."""

import unicodedata


def fold(name: str) -> str:
    """Letters and digits, without case or accents. The gazetteer's index stores this form."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
