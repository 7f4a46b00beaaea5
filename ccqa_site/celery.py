"""The Celery app. Messages only wake a worker: the job rows say what there is to do."""

import os
from typing import Any

from celery import Celery, bootsteps, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ccqa_site.settings")

app = Celery("ccqa")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["ccqa_site.worker"])
app.set_default()


class Sweep(bootsteps.StartStopStep):
    """Rings an idle worker on a timer, so that a job whose message was lost is still found."""

    requires = ("celery.worker.components:Timer",)

    def start(self, worker: Any) -> None:
        worker.timer.call_after(0.5, self._ring)
        worker.timer.call_repeatedly(settings.CCQA_SWEEP_SECONDS, self._ring)

    def _ring(self) -> None:
        from celery.worker import state

        from ccqa_site.worker.tasks import own_queue
        from qa.answers.queue.jobs import wake_queue

        if not state.reserved_requests:
            wake_queue(own_queue())


app.steps["worker"].add(Sweep)


@signals.setup_logging.connect
def _keep_django_logging(**_: Any) -> None:
    """Celery's own formatter would print the text of exceptions."""
