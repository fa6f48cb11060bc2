"""The child's entry point: splits every label into terms, and counts the labels that hold each."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from curation.backlog.normalize import NewTerm, clean_language, parse_term
from curation.ingredients import MAX_LABEL_LENGTH
from curation.ingredients.splitter import split_label
from curation.mining import files, query
from curation.mining.messages import MiningResult, Product, ProductSource
from supervisor import InputError, log
from supervisor.shared import batched

TERMS_IN_A_PAGE = 2000
MOST_PROBLEMS_LOGGED = 10


def count_terms(source: ProductSource, min_count: int) -> MiningResult:
    """Count the terms in one pass. Memory grows with the distinct terms, not the products."""
    result = MiningResult()
    counts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)  # by language, then key
    spellings: dict[str, str] = {}  # only where the term is not its own key
    for product in _read_products(source, result.warnings.append):
        try:
            terms = _terms_of(product, source.splits)
        except ValueError as error:
            _skip(result, f"{product.place}: {error}")
            continue
        if terms:
            result.labels += 1
        language = clean_language(product.language) if isinstance(product.language, str) else None
        for key, term in terms.items():
            if term != key and key not in counts[language]:
                spellings.setdefault(key, term)
        counts[language].update(terms.keys())
    if result.skipped and not result.labels:
        raise InputError(f"no row could be read; the first is {result.first_problem}")
    kept = _by_frequency(counts, min_count)
    result.terms = len(kept)
    for some in batched(kept, TERMS_IN_A_PAGE):
        page = [
            NewTerm(key, spellings.get(key, key), language, counts[language][key])
            for key, language in some
        ]
        result.pages.append(pickle.dumps(page))
    return result


def _by_frequency(
    counts: dict[str | None, Counter[str]], min_count: int
) -> list[tuple[str, str | None]]:
    """The key and language of each term that enough labels hold, in any of its languages.

    Labels with no language count for the term's commonest one, whose row is the one they look up.
    """
    totals: Counter[str] = Counter()
    for in_language in counts.values():
        totals.update(in_language)
    found = [
        (key, language)
        for language, in_language in counts.items()
        for key in in_language
        if totals[key] >= min_count
    ]

    def rarity(term: tuple[str, str | None]) -> int:
        return -counts[term[1]][term[0]]

    unnamed = counts.get(None, Counter())
    for key, language in sorted(found, key=rarity):
        if language and key in unnamed:
            counts[language][key] += unnamed.pop(key)
    return sorted(filter(rarity, found), key=rarity)


def _read_products(source: ProductSource, warn: Callable[[str], None]) -> Iterator[Product]:
    if source.path:
        return files.read_products(source.path, source, warn)
    assert source.query
    return query.read_products(source.query, source)


def _terms_of(product: Product, splits: bool) -> dict[str, str]:
    """The terms of a product, by key. Raises ValueError with the reason to skip its row."""
    if product.problem:
        raise ValueError(product.problem)
    label = "" if product.label is None else product.label
    parts: list[Any] = label if isinstance(label, list) else [label]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError("the label is neither text nor a list of texts")
    if len(text := "; ".join(parts)) > MAX_LABEL_LENGTH:
        raise ValueError(f"the label is longer than {MAX_LABEL_LENGTH:,} characters")
    if splits:
        return split_label(text)
    return {term.key: term.term for term in map(parse_term, filter(str.strip, parts))}


def _skip(result: MiningResult, problem: str) -> None:
    result.skipped += 1
    result.first_problem = result.first_problem or problem
    if result.skipped <= MOST_PROBLEMS_LOGGED:
        log(f"skipped {problem}", "WARNING")
