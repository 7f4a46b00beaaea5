from django.apps import AppConfig


class RegistryConfig(AppConfig):
    name = "qa.registry"

    def ready(self) -> None:
        import qa.registry.scheduler  # noqa: F401
