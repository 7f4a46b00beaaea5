"""Real PostgreSQL and Redis servers, each in a temporary folder, for as long as this process lives."""

import atexit
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import psycopg
import redis

ROOT = Path(__file__).parents[2]
POSTGRES_USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

Result = TypeVar("Result")


class NotInstalled(Exception):
    pass


def wait_until(condition: Callable[[], Result | None], seconds: float = 120, what: str = "a condition") -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:.0f} s in vain for {what}.")
        time.sleep(0.1)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def scratch_folder(name: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=f"ccqa-{name}-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class _Server:
    process: subprocess.Popen[bytes]
    user: str | None = None

    def __init__(self, name: str) -> None:
        self.name, self.folder, self.password = name, scratch_folder(name.lower()), secrets.token_hex(16)
        self.log = self.folder / "server.log"

    def command(self) -> list[Any]:
        raise NotImplementedError

    def answers(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user, start_new_session=True
            )
        wait_until(lambda: self.process.poll() is not None or self.answers(), what=self.name)
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.name} did not start: {self.log.read_text()[-1000:]}")

    def stop(self, how: signal.Signals) -> None:
        self.process.send_signal(how)
        self.process.wait(120)


class Postgres(_Server):
    """On a socket in its folder, and fast. `as_at_a_site` it listens on loopback, asks a password and syncs to disk."""

    user = POSTGRES_USER

    def __init__(self, as_at_a_site: bool = False) -> None:
        self.binaries = _postgres_binaries()
        super().__init__("PostgreSQL")
        self.as_at_a_site, self.port = as_at_a_site, free_port() if as_at_a_site else 5432
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        rules = ["-U", "postgres", "--auth-local=trust", "--auth-host=scram-sha-256", "--pwfile=password"]
        initdb = [self.binaries / "initdb", "-D", "data", *rules, "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(initdb, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, user=self.user)
        self.start()
        atexit.register(self.stop, signal.SIGQUIT)

    def command(self) -> list[Any]:
        # Autovacuum cannot see a test's uncommitted rows. It would call the tables empty, and ruin the query plans.
        hasty = ["-h", "", "-F", "-c", "full_page_writes=off", "-c", "jit=off", "-c", "autovacuum=off"]
        options = ["-h", "127.0.0.1"] if self.as_at_a_site else hasty
        return [self.binaries / "postgres", "-D", "data", "-k", self.folder, "-p", str(self.port), *options]

    def url(self, database: str = "postgres") -> str:
        if self.as_at_a_site:
            return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/{database}"
        return f"postgresql://postgres@{quote(str(self.folder), safe='')}:{self.port}/{database}"

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def execute(self, sql: Any, database: str = "postgres") -> None:
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(sql)


class Redis(_Server):
    """Keeps nothing on disk, so every start is an empty one."""

    def __init__(self) -> None:
        folders = os.pathsep.join([os.environ["PATH"], str(ROOT / ".cache" / "redis" / "bin")])
        if not (binary := shutil.which("redis-server", path=folders)):
            raise NotInstalled("Redis is not installed. Run .ci/install-redis.")
        super().__init__("Redis")
        self.binary, self.port = binary, free_port()
        settings = ["bind 127.0.0.1", f"port {self.port}", 'save ""', "databases 256", f"requirepass {self.password}"]
        (self.folder / "redis.conf").write_text("\n".join(settings) + "\n")
        self.start()
        atexit.register(self.stop, signal.SIGKILL)

    def command(self) -> list[Any]:
        return [self.binary, "./redis.conf"]

    def url(self, database: int = 0) -> str:
        return f"redis://:{self.password}@127.0.0.1:{self.port}/{database}"

    def answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url()) as client:
            return bool(client.ping())
        return False


def _postgres_binaries() -> Path:
    folders = [
        os.environ.get("CCQA_TEST_POSTGRES"),
        ROOT / ".cache" / "postgres" / "bin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        os.environ["PATH"],
    ]
    for found in filter(None, (shutil.which("initdb", path=folder) for folder in folders if folder)):
        with suppress(PermissionError):  # in a folder that the server's user cannot enter
            subprocess.run([found, "--version"], check=True, cwd="/", stdout=subprocess.DEVNULL, user=POSTGRES_USER)
            return Path(found).parent
    raise NotInstalled("PostgreSQL is not installed. Run .ci/install-postgres.")
