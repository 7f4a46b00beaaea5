from qa.registry.models.batches import (
    Batch,
    Row,
    SignOff,
    calibrator_is_withdrawn,
    record_is_newer,
    tumours_have_changed,
)
from qa.registry.models.columns import Column, SampledCell
from qa.registry.models.screens import Criterion, Decision, Screen, Standing

__all__ = [
    "Batch",
    "Column",
    "Criterion",
    "Decision",
    "Row",
    "SampledCell",
    "Screen",
    "SignOff",
    "Standing",
    "calibrator_is_withdrawn",
    "record_is_newer",
    "tumours_have_changed",
]
