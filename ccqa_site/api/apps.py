from django.apps import AppConfig


class ApiConfig(AppConfig):
    name = "ccqa_site.api"

    def ready(self) -> None:
        import ccqa_site.api.tokens  # noqa: F401  It connects to signals.
