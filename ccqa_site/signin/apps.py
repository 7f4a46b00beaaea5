from django.apps import AppConfig


class SignInConfig(AppConfig):
    name = "ccqa_site.signin"

    def ready(self) -> None:
        import ccqa_site.signin.receivers  # noqa: F401
