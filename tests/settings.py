import atexit
import os
import secrets
import shutil
import tempfile

# Never the home of whoever runs the tests.
os.environ["CCQA_HOME"] = tempfile.mkdtemp(prefix="ccqa-tests-")
atexit.register(shutil.rmtree, os.environ["CCQA_HOME"], ignore_errors=True)
for _name in ("CCQA_MODELS", "CELERY_BROKER_URL", "DATABASE_URL"):
    os.environ.pop(_name, None)
# With this switch the tests run on PostgreSQL and Redis, and a server that is missing stops the run.
ON_SERVICES = os.environ.get("CCQA_TEST_SERVICES") == "1"
if ON_SERVICES:
    from tests import postgres, redis_server

    os.environ["CCQA_TEST_POSTGRES_URL"] = postgres.server_url()  # one server for all of pytest's processes
    os.environ["DATABASE_URL"] = f"{postgres.server_url()}postgres"
    os.environ["CELERY_BROKER_URL"] = redis_server.server().url()
# A case that opens by chance would make any count of cases flaky. The tests of the watch set their own share.
os.environ["CCQA_WATCH_SHARE"] = "0"
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if "PYTEST_XDIST_WORKER" in os.environ:  # threads that wait for each other are ruinous on a busy core
    os.environ.setdefault("CCQA_THREADS", "1")

from ccqa_site.settings import *  # noqa: E402, F403
from ccqa_site.settings import CCQA_HOME, CCQA_QUEUE_FOLDER, DATABASES  # noqa: E402

CCQA_QUEUE_FOLDER.mkdir()
# On SQLite a file, as in use: threads cannot share a database in memory.
DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}" if ON_SERVICES else CCQA_HOME / "test.sqlite3"}
# A command that a test starts has a home of its own, and so no business in this database.
for _name in ("CELERY_BROKER_URL", "DATABASE_URL"):
    os.environ.pop(_name, None)
SECRET_KEY = secrets.token_urlsafe(50)  # as if `init` had made one
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
