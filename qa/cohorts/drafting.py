"""The pipeline with this site's model and library."""

from qa.answers import engines
from qa.answers.models import LanguageModel
from qa.cohorts.generation.drafts import Draft
from qa.cohorts.generation.pipeline import Request, draft_query

# Below about 1.5 billion parameters, a model's own SQL runs but is mostly wrong.
WRITER_BYTES = 1_500_000_000


def draft(request: Request, model: LanguageModel) -> Draft:
    return draft_query(request, lambda: engines.reader_for(model), writes=model.size >= WRITER_BYTES)
