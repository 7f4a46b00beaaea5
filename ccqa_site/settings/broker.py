from typing import Any

from ccqa_site import environment as env
from ccqa_site.settings.folders import CCQA_HOME

CCQA_LEASE_SECONDS = env.integer("CCQA_LEASE_SECONDS", 20, minimum=4)
CCQA_SWEEP_SECONDS = min(CCQA_LEASE_SECONDS / 4, 5)
CCQA_STALL_SECONDS = env.integer("CCQA_STALL_SECONDS", 120, minimum=4)
CCQA_QUEUE_FOLDER = CCQA_HOME / "queue"
CELERY_BROKER_URL = env.text("CELERY_BROKER_URL", "filesystem://")
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_CONCURRENCY = 1
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 30  # a child that is spawned, as on macOS, starts Django anew
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# With a limit, a polling transport waits two seconds between tasks, and on Redis an acknowledgement that is lost
# in a restart keeps its place for ever, so that the worker hears nothing more.
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if CELERY_BROKER_URL.startswith("filesystem:"):
    CELERY_BROKER_URL = "filesystem://localhost"  # kombu warns of a missing host name
    CELERY_BROKER_TRANSPORT = "ccqa_site.folder_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": str(CCQA_QUEUE_FOLDER), "polling_interval": 0.05}
else:
    # Otherwise a busy worker takes messages that an idle one should have heard.
    CELERY_WORKER_DISABLE_PREFETCH = True
    # A page tries the broker once, and briefly. A worker has its own way of trying again.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 3,
        "socket_keepalive": True,
        "health_check_interval": 25,
    }
