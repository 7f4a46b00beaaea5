from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "patients.search"

    def ready(self) -> None:
        from patients.search import indexing  # noqa: F401  It connects to signals.
