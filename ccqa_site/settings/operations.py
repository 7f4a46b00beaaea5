"""The web process, its metrics and its logs."""

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env

CCQA_WEB_THREADS = env.integer("CCQA_WEB_THREADS", 8, minimum=1)

CCQA_METRICS_TOKEN = env.text("CCQA_METRICS_TOKEN")
if 0 < len(CCQA_METRICS_TOKEN) < 16:
    raise ImproperlyConfigured("CCQA_METRICS_TOKEN must be at least 16 characters long.")

CCQA_LOG_FORMAT = env.one_of("CCQA_LOG_FORMAT", "text", "json")
CCQA_LOG_REQUESTS = env.flag("CCQA_LOG_REQUESTS", default=CCQA_LOG_FORMAT == "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"request": {"()": "ccqa_site.logs.RequestFilter"}},
    "formatters": {
        "text": {"()": "ccqa_site.logs.WithoutErrorText", "fmt": "%(asctime)s %(levelname)s %(message)s"},
        "json": {"()": "ccqa_site.logs.JsonLines"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": CCQA_LOG_FORMAT, "filters": ["request"]}},
    # There is no setting for more: below this level, libraries log addresses and queries.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "ccqa.requests": {"level": "INFO" if CCQA_LOG_REQUESTS else "WARNING"},
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
