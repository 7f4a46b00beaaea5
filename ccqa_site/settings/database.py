from typing import Any
from urllib.parse import parse_qs, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env
from ccqa_site.settings.folders import CCQA_HOME

# Without these, a host that has vanished holds a page, or its locks, for hours. The URL's own values come first.
_PATIENCE = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
}
_SERVER_OPTIONS = "-c lock_timeout=30s -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_user_timeout=30s"

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": CCQA_HOME / "ccqa.sqlite3",
        # A deferred transaction that turns to writing fails at once instead of waiting its turn.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL",
        },
    }
}
if _url := env.text("DATABASE_URL"):
    if not _url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
    try:
        DATABASES["default"] = dj_database_url.parse(
            _url, "ccqa_core.postgresql", conn_max_age=60, conn_health_checks=True
        )
    except ValueError:
        raise ImproperlyConfigured("DATABASE_URL cannot be read. In a password, write / as %2F and # as %23.") from None
    _options = DATABASES["default"]["OPTIONS"] = _PATIENCE | DATABASES["default"].get("OPTIONS", {})
    # An empty `?options=` is for a pooler that takes none. Of two values for one option, the server takes the last.
    if parse_qs(urlsplit(_url).query, keep_blank_values=True).get("options") != [""]:
        _options["options"] = f"{_SERVER_OPTIONS} {_options.get('options', '')}".strip()
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
