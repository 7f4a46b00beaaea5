from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "ccqa_site"

    def ready(self) -> None:
        import ccqa_site.celery  # noqa: F401
