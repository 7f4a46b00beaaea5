from django.apps import AppConfig


class ValidationConfig(AppConfig):
    name = "qa.validation"

    def ready(self) -> None:
        # So that a worker knows their kinds of computation.
        import qa.validation.report
        import qa.validation.steps  # noqa: F401
