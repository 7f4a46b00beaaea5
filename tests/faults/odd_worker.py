"""`ccqa` on a host with a wrong clock, and an engine that aborts on one question or hangs, as llama.cpp can."""

import datetime as dt
import os
import threading
from pathlib import Path

from django.utils import timezone

POISON = "Does this question end the process?"
# The next decode in any worker takes this file from the site's folder, and never returns.
HANG = "hang"


def main():
    true_now, error = timezone.now, dt.timedelta(minutes=int(os.environ["CLOCK_ERROR_MINUTES"]))
    timezone.now = lambda: true_now() + error

    from celery import signals

    from ccqa_site import cli

    signals.worker_process_init.connect(_poison_the_engine)
    signals.worker_process_init.connect(_let_the_engine_hang)
    cli.main()


def _poison_the_engine(**_):
    """Before the record is read: the hardest case, since the record could then be the cause as well."""
    from qa.engine.chat import Chat

    suffix = Chat.suffix
    Chat.suffix = lambda chat, prompt: os.abort() if POISON in prompt.question else suffix(chat, prompt)


def _let_the_engine_hang(**_):
    """Other threads go on meanwhile, the heartbeat among them."""
    import llama_cpp

    decode, file = llama_cpp.llama_decode, Path(os.environ["CCQA_HOME"]).parents[1] / HANG

    def decode_or_hang(*arguments):
        try:
            file.unlink()
        except FileNotFoundError:
            return decode(*arguments)
        return threading.Event().wait()

    llama_cpp.llama_decode = decode_or_hang


if __name__ == "__main__":
    main()
