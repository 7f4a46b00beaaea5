"""Everything that differs between sites comes from the environment; docs/running-a-site.md lists it."""

import secrets
from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env
from ccqa_site.settings.cohorts import *  # noqa: F403
from ccqa_site.settings.engine import *  # noqa: F403

_package = Path(__file__).resolve().parent.parent
# A wheel carries templates and static files inside this package; a checkout has them beside it.
_assets = _package if (_package / "templates").is_dir() else _package.parent

CCQA_HOME = env.path("CCQA_HOME", Path.home() / ".ccqa")
CCQA_MODELS = env.path("CCQA_MODELS", CCQA_HOME / "models")
CCQA_READ_AHEAD = env.flag("CCQA_READ_AHEAD", default=True)
CCQA_MAX_ERROR = env.share("CCQA_MAX_ERROR", 0.05)
CCQA_ERROR_CONFIDENCE = env.share("CCQA_ERROR_CONFIDENCE", 0.95)

# Until `ccqa init` has written a key, nothing is served, and a throwaway one lets `init` itself start.
SECRET_KEY_FILE = CCQA_HOME / "secret_key"
SECRET_KEY = env.secret("CCQA_SECRET_KEY", SECRET_KEY_FILE) or secrets.token_urlsafe(50)
DEBUG = False
ALLOWED_HOSTS = env.items("CCQA_ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]")

INSTALLED_APPS = [
    "ccqa_site",
    "patients",
    "patients.search",
    "qa.answers",
    "qa.review",
    "qa.chart",
    "qa.registry",
    "qa.evaluation",
    "qa.cohorts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "ccqa_site.middleware.private_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "ccqa_site.middleware.SignInRequired",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "ccqa_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "ccqa_site.navigation.frame",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.i18n",
                "qa.chart.formats",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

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
    DATABASES["default"] = dj_database_url.parse(_url, conn_max_age=60, conn_health_checks=True)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "patients.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
SESSION_COOKIE_AGE = 10 * 60 * 60
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = CCQA_HTTPS = env.flag("CCQA_HTTPS")
if CCQA_HTTPS:
    CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in ALLOWED_HOSTS]

LANGUAGE_CODE = "en-gb"
LANGUAGES = [("en-gb", "English"), ("fi", "Suomi")]
LOCALE_PATHS = [_package / "locale"]
FORMAT_MODULE_PATH = "ccqa_site.formats"
LANGUAGE_COOKIE_AGE = 365 * 24 * 60 * 60
TIME_ZONE = env.text("CCQA_TIME_ZONE", "UTC")
USE_TZ = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"safe": {"()": "ccqa_site.logs.WithoutErrorText", "fmt": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "safe"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}

CCQA_QUEUE_FOLDER = CCQA_HOME / "queue"
CELERY_BROKER_URL = env.text("CELERY_BROKER_URL", "filesystem://")
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_CONCURRENCY = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
if CELERY_BROKER_URL.startswith("filesystem:"):
    CELERY_BROKER_URL = "filesystem://localhost"  # kombu warns of a missing host name
    CELERY_BROKER_TRANSPORT = "ccqa_site.folder_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(CCQA_QUEUE_FOLDER),
        "data_folder_out": str(CCQA_QUEUE_FOLDER),
        "control_folder": str(CCQA_QUEUE_FOLDER / "control"),
        "polling_interval": 0.05,
    }
    # With a limit, a polling transport waits two seconds between tasks.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
