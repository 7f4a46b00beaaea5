"""The language of a question or a record."""

from functools import cache
from typing import Any

# The languages that recipes have prompts in. The English prompt asks for the language of the question.
PROMPT_LANGUAGES = ("en", "fi")
# "HER2?" is no language. Below this the asker's own is kept.
SURE = 0.75
SAMPLE_CHARACTERS = 20_000


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def question_language(text: str, fallback: str) -> str:
    ranks = dict(_identifier().rank(text))
    best = max(PROMPT_LANGUAGES, key=ranks.__getitem__)
    return best if ranks[best] > SURE * sum(ranks[language] for language in PROMPT_LANGUAGES) else fallback


def record_language(text: str) -> str:
    # Reports in capitals are common, and are otherwise taken for other languages.
    return _identifier().classify(text[:SAMPLE_CHARACTERS].lower())[0]
