"""Runs the web server in this process and a Celery worker beside it, and stops both together."""

import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from waitress import create_server

from ccqa_core.errors import Refusal
from ccqa_site.operations import tallies
from patients.importers import MAX_FILE_BYTES
from qa.answers.models import Worker, WorkerCrash
from qa.answers.queue import crashes, jobs, worker_names

RESTART_DELAY_SECONDS = 2
# For the requests that are being served when the stop comes.
FINISH_SECONDS = 8
# A browser keeps up to six open. An idle one takes no thread.
CONNECTIONS = 4000
# A connection's socket, and a file each for a large request and a large response.
FILES_A_CONNECTION = 3
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else error
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def serve(listener: socket.socket, say: Callable[[str], None], *, with_worker: bool = True) -> None:
    from ccqa_site.wsgi import application

    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    server = create_server(
        application,
        sockets=[listener],
        threads=settings.CCQA_WEB_THREADS,
        connection_limit=_room_for_connections(),
        asyncore_use_poll=True,  # select() ends at descriptor 1,023
        max_request_body_size=2 * MAX_FILE_BYTES,
        clear_untrusted_proxy_headers=False,  # the application knows which proxies to trust
        ident="",
    )
    threading.Thread(target=server.run, daemon=True).start()
    worker = _start_worker() if with_worker else None
    say(f"CCQA is running at {address_of(listener)} (Ctrl-C stops it)")
    try:
        while not stop.wait(RESTART_DELAY_SECONDS):
            if worker and worker.poll() is not None:
                say(f"The worker stopped with status {worker.returncode}. Starting another.")
                _end(worker)
                if worker.returncode < 0:  # any other end it has noted itself
                    crashes.note(WorkerCrash.Cause.DIED)
                    connection.close()
                worker = _start_worker()
    finally:
        if worker:
            _stop_worker(worker)
        server.task_dispatcher.shutdown(cancel_pending=False, timeout=FINISH_SECONDS)
        tallies.save()
        say("CCQA has stopped.")


def _room_for_connections() -> int:
    """Raises the limit on open files, which is often 1,024, as far as is needed and allowed."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = CONNECTIONS * FILES_A_CONNECTION
    if 0 <= soft < wanted:  # no limit is negative
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard))
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0] // FILES_A_CONNECTION
    return CONNECTIONS


def _start_worker() -> subprocess.Popen[bytes]:
    # In a session of its own, so that Ctrl-C reaches this process alone and the two stop in order.
    command = [sys.executable, "-m", "ccqa_site", "worker", "--stop-with-input"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, cwd=Path(__file__).parent.parent)


def _stop_worker(worker: subprocess.Popen[bytes]) -> None:
    """What it was answering goes back to the queue, and is not counted as a crash."""
    own: list[Worker] = []
    with suppress(Error):
        own = [each for each in Worker.objects.all() if _in_group(each.name, worker.pid)]
    _end(worker)
    with suppress(Error):
        for each in own:
            jobs.release_all(each.name)
            each.delete()


def _in_group(worker_name: str, group: int) -> bool:
    try:
        return (pid := worker_names.local_pid(worker_name)) is not None and os.getpgid(pid) == group
    except OSError:
        return False


def _end(worker: subprocess.Popen[bytes]) -> None:
    """Killed rather than asked: it holds nothing that the job rows do not, and a decode cannot be stopped."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.communicate()
