"""The pipeline with this site's model and library."""

from qa.answers.language_models import engines
from qa.answers.models import LanguageModel
from qa.cohorts.generation.drafts import Draft
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.pipeline import Request, draft_query
from qa.cohorts.library import open_library
from qa.cohorts.tasks_bank.bank import templates


def draft(request: Request, model: LanguageModel, writes: bool) -> Draft:
    with open_library() as library:
        library.ground(request.session.schema, templates())
        asked = Model(lambda: engines.reader_for(model), pause=lambda: request.progress(""))
        return draft_query(request, library, asked, writes=writes and may_write(model), fills=may_write(model))


def may_write(model: LanguageModel) -> bool:
    """A trial model's own SQL often runs and is wrong, and its plans are no better."""
    return not model.trial
