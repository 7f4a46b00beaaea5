from django.apps import AppConfig


class CohortsConfig(AppConfig):
    name = "qa.cohorts"

    def ready(self) -> None:
        from qa.answers import side_queues
        from qa.cohorts import inquiries, queueing  # noqa: F401

        side_queues.register(queueing)
