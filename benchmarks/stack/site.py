"""A throwaway site: a web process and workers, each with a home of its own, as if on hosts of their own.

Making a `Site` sets Django up in this process, on the same database. Import models only after that.
"""

import atexit
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import django
import psutil

from benchmarks.stack.servers import ROOT, Postgres, Redis, scratch_folder, wait_until

DATABASE = "ccqa"
CCQA = ("-m", "ccqa_site")
# The settings of whoever runs this that bear on speed. Any other could lead to their real site, or shut our users out.
_KEPT = re.compile(
    r"CCQA_(MODELS|THREADS|BATCH_TOKENS|ATTENTION|CACHE_TYPE|GPU.*|MAX_CONTEXT|KEEP_MB|WEB_THREADS|TEST_.*)"
)


class Host:
    """One `ccqa` command with all that it starts."""

    def __init__(self, folder: Path, arguments: Sequence[str], **settings: str) -> None:
        (folder / "home").mkdir(parents=True, exist_ok=True)
        self.name, self.arguments, self.log = folder.name, arguments, folder / "log"
        self.environment = os.environ | {"CCQA_HOME": str(folder / "home")} | settings
        self.start()
        atexit.register(self.kill)

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, *self.arguments],
                env=self.environment,
                cwd=ROOT,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self) -> None:
        if self.process.returncode is None:
            self.signal(signal.SIGKILL)
            self.process.communicate()

    def processes(self) -> list[psutil.Process]:
        return family_of(self.process.pid)

    def said(self) -> str:
        return self.log.read_text(errors="replace")


def family_of(pid: int) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


class Site:
    def __init__(self, **settings: str) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped
        self.folder, self.postgres, self.redis = scratch_folder("site"), Postgres(as_at_a_site=True), Redis()
        self.password = secrets.token_urlsafe(16)
        self.workers: list[Host] = []
        for name in [name for name in os.environ if name.startswith("CCQA_") and not _KEPT.fullmatch(name)]:
            del os.environ[name]
        os.environ.setdefault("CCQA_MODELS", str(ROOT / ".cache" / "models"))
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.update(
            settings,
            DJANGO_SETTINGS_MODULE="ccqa_site.settings",
            CCQA_HOME=str(self.folder / "home"),
            CCQA_SECRET_KEY=secrets.token_urlsafe(50),
            DATABASE_URL=self.postgres.url(DATABASE),
            CELERY_BROKER_URL=self.redis.url(),
        )
        django.setup()

    def install(self, model: str, tablespace: str = "pg_default") -> None:
        from ccqa_site import home
        from patients.audit import SYSTEM
        from qa.answers.language_models import registry

        self.postgres.execute(f"CREATE DATABASE {DATABASE} TABLESPACE {tablespace}")
        home.create_or_upgrade()
        self.model = registry.add_model(SYSTEM, model)

    def add_users(self, names: Sequence[str], role: str) -> None:
        """With one password, hashed once."""
        from django.contrib.auth.hashers import make_password
        from django.test import override_settings

        from patients.access import accounts
        from patients.audit import SYSTEM
        from patients.models import DEFAULT_UNIT, User

        with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
            for name in names:
                accounts.add_user(SYSTEM, name, [role], [DEFAULT_UNIT])
        User.objects.filter(username__in=names).update(password=make_password(self.password))

    def start_web(self) -> None:
        self.web = Host(self.folder / "web", [*CCQA, "serve", "--no-worker", "--port", "0"])
        found = wait_until(
            lambda: _alive(self.web) and re.search(r"running at (\S+)/", self.web.said()), 300, "the web"
        )
        self.url = found.group(1)

    def add_worker(self, entry: Sequence[str] = CCQA, *, own_models: bool = False, **settings: str) -> None:
        folder = self.folder / f"worker-{len(self.workers) + 1}"
        if own_models:
            (folder / "models" / self.model.file).parent.mkdir(parents=True)
            shutil.copy(self.model.path, folder / "models" / self.model.file)
            settings["CCQA_MODELS"] = str(folder / "models")
        self.workers.append(Host(folder, [*entry, "worker", "--stop-with-input"], **settings))

    def host_of(self, worker_name: str) -> Host | None:
        from qa.answers.queue.worker_names import local_pid

        pid = local_pid(worker_name)
        return next((host for host in self.workers if pid in [each.pid for each in host.processes()]), None)

    def wait_for_workers(self, loaded: bool = True) -> None:
        from qa.answers.queue import jobs

        def ready() -> bool:
            hosts = {self.host_of(each.name) for each in jobs.live_workers() if each.engine or not loaded}
            return all(_alive(host) and host in hosts for host in self.workers)

        wait_until(ready, 900, "the workers")


def _alive(host: Host) -> bool:
    if host.process.poll() is not None:
        raise RuntimeError(f"{host.name} has stopped: {host.said()[-1000:]}")
    return True
