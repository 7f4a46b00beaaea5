from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "ccqa_site.operations"

    def ready(self) -> None:
        import ccqa_site.operations.removals.receivers  # noqa: F401
