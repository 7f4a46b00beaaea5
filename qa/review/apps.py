from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "qa.review"

    def ready(self) -> None:
        import qa.review.automatic_cases  # noqa: F401
