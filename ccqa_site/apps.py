from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "ccqa_site"

    def ready(self) -> None:
        import ccqa_site.celery
        import ccqa_site.signin  # noqa: F401
