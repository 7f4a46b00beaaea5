import atexit
import os
import shutil
import tempfile

# Never the home of whoever runs the tests.
os.environ["CCQA_HOME"] = tempfile.mkdtemp(prefix="ccqa-tests-")
atexit.register(shutil.rmtree, os.environ["CCQA_HOME"], ignore_errors=True)
for _name in ("CCQA_MODELS", "CELERY_BROKER_URL", "DATABASE_URL"):
    os.environ.pop(_name, None)
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if "PYTEST_XDIST_WORKER" in os.environ:  # threads that wait for each other are ruinous on a busy core
    os.environ.setdefault("CCQA_THREADS", "1")

from ccqa_site.settings import *  # noqa: E402, F403
from ccqa_site.settings import CCQA_HOME, CCQA_QUEUE_FOLDER, DATABASES  # noqa: E402

CCQA_QUEUE_FOLDER.mkdir()
# A file, as in use: threads cannot share a database in memory.
DATABASES["default"]["TEST"] = {"NAME": CCQA_HOME / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
