from django.apps import AppConfig


class TuningConfig(AppConfig):
    name = "qa.tuning"

    def ready(self) -> None:
        import qa.tuning.launching  # noqa: F401
        from qa.evaluation.calibrating import further_evidence
        from qa.tuning.held_out import held_out_evidence

        further_evidence.append(held_out_evidence)
