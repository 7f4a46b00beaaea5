"""The words that the documents hold. A word of a query becomes the list of those that it fits."""

import hashlib
from collections.abc import Iterable, Iterator

from django.db import connection, transaction
from django.db.models import Q

from patients.search import postings
from patients.search.models import IndexedDocument, Word
from patients.search.patterns import Pattern

MAX_KEY = 64
BATCH = 900
# No word holds an underscore, so two of them can mark where one starts.
_START = "__"


def key_of(word: str) -> str:
    """The word itself, unless it is too long for an index."""
    return word if len(word) <= MAX_KEY else "_" + hashlib.sha256(word.encode()).hexdigest()[:32]


def fitting(pattern: Pattern) -> set[str]:
    roots = {root if pattern.anywhere else _START + root for root in pattern.roots}
    wanted = postings.holding(Word, [_trigrams(root) for root in roots if len(root) >= 3])
    for root in roots:
        if len(root) < 3:
            wanted |= Q(text__contains=root)
    return set(filter(pattern.fits, Word.objects.filter(wanted).values_list("text", flat=True)))


def known(words: Iterable[str]) -> set[str]:
    """Those of the words that stand in some document."""
    keyed = {key_of(word): word for word in words}
    stored = (Word.objects.filter(key__in=keys).values_list("key", flat=True) for keys in _batches(list(keyed)))
    return {keyed[key] for keys in stored for key in keys}


def learn(words: Iterable[str]) -> None:
    words = list(words)
    held = known(words)
    new = {key_of(word): word for word in words if word not in held}
    Word.objects.bulk_create(
        (Word(key=key, text=word, tokens=" ".join(_trigrams(_START + word))) for key, word in new.items()), BATCH
    )


def forget_unless_used(keys: Iterable[str]) -> None:
    for batch in _batches(list(keys)):
        with transaction.atomic():
            _wait_for_imports()
            unused = [key for key in batch if not postings.is_held(IndexedDocument, key)]
            Word.objects.filter(key__in=unused).delete()


def _wait_for_imports() -> None:
    """One that has seen a word here relies on it. SQLite has one writer at a time anyway."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {Word._meta.db_table}")


def _trigrams(text: str) -> list[str]:
    return [text[start : start + 3] for start in range(len(text) - 2)]


def _batches(keys: list[str]) -> Iterator[list[str]]:
    return (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))
