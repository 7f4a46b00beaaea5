from django.apps import AppConfig


class TuningConfig(AppConfig):
    name = "qa.tuning"

    def ready(self) -> None:
        from qa.evaluation.calibration import further_evidence
        from qa.tuning.held_out import held_out_evidence

        further_evidence.append(held_out_evidence)
