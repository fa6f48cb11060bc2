"""The child's entry point: splits every label into terms, and counts the labels that hold each."""

import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterator

from curation.backlog.normalize import NewTerm, clean_language
from curation.ingredients.splitter import MAX_LABEL_LENGTH, split_label
from curation.mining import files, query
from curation.mining.messages import MiningResult, Product, ProductSource
from supervisor import InputError, log

TERMS_IN_A_PAGE = 2000
MOST_PROBLEMS_LOGGED = 10


def count_terms(source: ProductSource, min_count: int) -> MiningResult:
    """One streaming pass. Memory grows with the distinct terms, not with the products."""
    result = MiningResult()
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}  # only where the term is not its own key
    languages: dict[str, str] = {}
    for product in _read_products(source, result.warnings.append):
        try:
            terms = split_label(_label_text(product))
        except ValueError as error:
            _skip(result, f"{product.place}: {error}")
            continue
        if terms:
            result.labels += 1
        for key in [key for key in terms if key not in counts]:
            if terms[key] != key:
                spellings[key] = terms[key]
            if isinstance(product.language, str) and (language := clean_language(product.language)):
                languages[key] = sys.intern(language)
        counts.update(terms.keys())
    if result.skipped and not result.labels:
        raise InputError(f"no row could be read; the first is {result.first_problem}")
    kept = sorted((key for key in counts if counts[key] >= min_count), key=lambda key: -counts[key])
    result.terms = len(kept)
    for start in range(0, len(kept), TERMS_IN_A_PAGE):
        page = [
            NewTerm(key, spellings.get(key, key), languages.get(key), counts[key])
            for key in kept[start : start + TERMS_IN_A_PAGE]
        ]
        result.pages.append(pickle.dumps(page))
    return result


def _read_products(source: ProductSource, warn: Callable[[str], None]) -> Iterator[Product]:
    if source.path:
        return files.read_products(source.path, source, warn)
    assert source.query
    return query.read_products(source.query, source)


def _label_text(product: Product) -> str:
    """The product's label. Raises ValueError with the reason if the row must be skipped."""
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


def _skip(result: MiningResult, problem: str) -> None:
    result.skipped += 1
    result.first_problem = result.first_problem or problem
    if result.skipped <= MOST_PROBLEMS_LOGGED:
        log(f"skipped {problem}", "WARNING")
