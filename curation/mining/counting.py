"""Count the terms of every label. Memory grows with the distinct terms, not with the catalogue."""

import pickle
import sys
from collections import Counter
from collections.abc import Iterator

from curation.labels import MAX_LABEL_LENGTH, split_label
from curation.mining import files
from curation.mining.messages import Catalogue, Harvest, Product
from curation.spelling import Entry, language_of
from supervisor import InputError, log

TERMS_IN_A_PAGE = 2000
MOST_PROBLEMS_LOGGED = 10


def count(catalogue: Catalogue, min_count: int) -> Harvest:
    harvest = Harvest()
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}  # only where the term is not its own key
    languages: dict[str, str] = {}
    for product in _products(catalogue):
        try:
            terms = split_label(_text(product))
        except ValueError as error:
            _skip(harvest, f"{product.place}: {error}")
            continue
        harvest.labels += bool(terms)
        for key in [key for key in terms if key not in counts]:
            if terms[key] != key:
                spellings[key] = terms[key]
            if isinstance(product.language, str) and (language := language_of(product.language)):
                languages[key] = sys.intern(language)
        counts.update(terms.keys())
    if harvest.skipped and not harvest.labels:
        raise InputError(f"no row could be read; the first is {harvest.first_problem}")
    kept = sorted((key for key in counts if counts[key] >= min_count), key=lambda key: -counts[key])
    harvest.terms = len(kept)
    for start in range(0, len(kept), TERMS_IN_A_PAGE):
        page = [
            Entry(key, spellings.get(key, key), languages.get(key), counts[key])
            for key in kept[start : start + TERMS_IN_A_PAGE]
        ]
        harvest.pages.append(pickle.dumps(page))
    return harvest


def _products(catalogue: Catalogue) -> Iterator[Product]:
    if catalogue.path:
        return files.read_products(catalogue.path, catalogue)
    from curation.mining import query  # SQLAlchemy is slow to import, and a file needs none of it.

    return query.read_products(catalogue)


def _text(product: Product) -> str:
    if product.problem:
        raise ValueError(product.problem)
    label = "" if product.label is None else product.label
    if isinstance(label, list) and all(isinstance(part, str) for part in label):
        label = "; ".join(label)
    if not isinstance(label, str):
        raise ValueError("the label is neither text nor a list of texts")
    if len(label) > MAX_LABEL_LENGTH:
        raise ValueError(f"the label is longer than {MAX_LABEL_LENGTH:,} characters")
    return label


def _skip(harvest: Harvest, problem: str) -> None:
    harvest.skipped += 1
    harvest.first_problem = harvest.first_problem or problem
    if harvest.skipped <= MOST_PROBLEMS_LOGGED:
        log(f"skipped {problem}", "WARNING")
