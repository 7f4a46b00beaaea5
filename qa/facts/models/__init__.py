from qa.facts.models.cases import PERSON, Case, Claimable, Flag
from qa.facts.models.draws import Draw
from qa.facts.models.events import CourseEvent, EntryReading
from qa.facts.models.tumours import Tumour
from qa.facts.models.verifications import ShownAnswer, Verification

__all__ = [
    "PERSON",
    "Case",
    "Claimable",
    "CourseEvent",
    "Draw",
    "EntryReading",
    "Flag",
    "ShownAnswer",
    "Tumour",
    "Verification",
]
