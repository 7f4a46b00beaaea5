"""`ccqa` on a host with a wrong clock, and with an engine that aborts on one question, as llama.cpp can."""

import datetime as dt
import os
import resource

from django.utils import timezone

POISON = "Does this question end the process?"


def main():
    true_now, error = timezone.now, dt.timedelta(minutes=int(os.environ["CLOCK_ERROR_MINUTES"]))
    timezone.now = lambda: true_now() + error
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    from celery import signals

    from ccqa_site import cli

    signals.worker_process_init.connect(_poison_the_engine)
    cli.main()


def _poison_the_engine(**_):
    """Before the record is read: the hardest case, since the record could then be the cause as well."""
    from qa.engine.chat import Chat

    suffix = Chat.suffix
    Chat.suffix = lambda chat, prompt: os.abort() if POISON in prompt.question else suffix(chat, prompt)


if __name__ == "__main__":
    main()
