from patients.models import RecordVersion


def lock_answers(version_id: int) -> None:
    """Whoever writes answers, cases or verifications of one record takes this first, and so they take turns."""
    RecordVersion.objects.select_for_update(no_key=True).filter(pk=version_id).first()
