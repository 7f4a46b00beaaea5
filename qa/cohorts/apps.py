from django.apps import AppConfig


class CohortsConfig(AppConfig):
    name = "qa.cohorts"

    def ready(self) -> None:
        from qa.answers.queue import side_queues
        from qa.cohorts import (
            inquiry_queue,
        )

        side_queues.register(inquiry_queue)
