"""The search index. All of it can be made again from the documents.

Each `tokens` column has an inverted index, which `postings` asks. SQLite keeps that current by triggers, and drops
them when a migration alters the table: such a migration has to create them again.
"""

from django.db import models

from patients.models import Document


class IndexedDocument(models.Model):
    """A document that is in its record now. `tokens` are the keys of its words, in order."""

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True, related_name="indexed")
    tokens = models.TextField()


class Word(models.Model):
    """A word that stands in some document. `tokens` are its trigrams, in order, to find it by any part."""

    # Not unique: a word twice does no harm, and imports that meet the same new word need not wait for each other.
    key = models.CharField(max_length=64, db_index=True)
    text = models.TextField()
    tokens = models.TextField()
