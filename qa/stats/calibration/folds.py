"""Folds by patient, so that no answer is judged by a calibrator that saw its patient."""

from collections.abc import Iterator, Sequence
from hashlib import sha256


def split_by_patient(patients: Sequence[str], folds: int) -> Iterator[tuple[list[int], list[int]]]:
    """The positions to fit on, and those held out, for each fold that has a patient."""
    if folds < 2:
        raise ValueError("Cross-fitting needs at least two folds.")
    # A hash shuffles the same way everywhere, and breaks up identifiers that follow time or site.
    shuffled = sorted(set(patients), key=lambda patient: sha256(str(patient).encode()).digest())
    fold_of = {patient: rank % folds for rank, patient in enumerate(shuffled)}
    for fold in range(min(folds, len(shuffled))):
        yield (
            [at for at, patient in enumerate(patients) if fold_of[patient] != fold],
            [at for at, patient in enumerate(patients) if fold_of[patient] == fold],
        )
