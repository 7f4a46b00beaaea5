from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env
from qa.catalog.data import CatalogError
from qa.catalog.vocabulary import vocabulary

CCQA_HOME = env.path("CCQA_HOME", Path.home() / ".ccqa")
CCQA_MODELS = env.path("CCQA_MODELS", CCQA_HOME / "models")
# Unset, the list of removals is in the home.
CCQA_REMOVALS_FOLDER = env.path("CCQA_REMOVALS_FOLDER", CCQA_HOME) if env.text("CCQA_REMOVALS_FOLDER") else None
# A site's own drugs, regimens and words. Unset, there are only ours.
CCQA_VOCABULARY = env.path("CCQA_VOCABULARY", CCQA_HOME) if env.text("CCQA_VOCABULARY") else None
# The patient list names drugs, so a fault in these files would otherwise first show there.
if CCQA_VOCABULARY:
    if not CCQA_VOCABULARY.is_dir():
        raise ImproperlyConfigured(f"CCQA_VOCABULARY names {CCQA_VOCABULARY}, which is no folder.")
    try:
        vocabulary(CCQA_VOCABULARY)
    except CatalogError as error:
        raise ImproperlyConfigured(f"CCQA_VOCABULARY: {error}") from None
