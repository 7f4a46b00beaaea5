from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "qa.evaluation"

    def ready(self) -> None:
        import qa.evaluation.afterwards  # noqa: F401
