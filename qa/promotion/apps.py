from django.apps import AppConfig


class PromotionConfig(AppConfig):
    name = "qa.promotion"

    def ready(self) -> None:
        import qa.promotion.computations  # noqa: F401  (so that a worker knows these kinds)
