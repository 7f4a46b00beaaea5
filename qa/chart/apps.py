from django.apps import AppConfig


class ChartConfig(AppConfig):
    name = "qa.chart"

    def ready(self) -> None:
        from patients.records import outline  # noqa: F401  It connects to a signal.
