import logging
from collections.abc import Callable

from django.core.exceptions import PermissionDenied
from django.http import Http404

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.outages import is_outage
from ccqa_core.tasks import Task

logger = logging.getLogger(__name__)


def failure_of(task: Task, work: Callable[[], object]) -> str:
    """Does the work, and returns why it failed, if it did. An outage is no fault of the task's."""
    try:
        work()
    except Refusal as refusal:
        return str(refusal)
    except (Http404, PermissionDenied):
        return "Whoever asked for it may no longer see all of its patients."
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("%s %s failed.", type(task).__name__, task.pk)
        return Message("An unexpected error stopped the work ({error}). It is in the log.", error=type(error).__name__)
    return ""
