"""The files and messages that documents were read from."""

import hashlib

from patients.importers import rows
from patients.models import Original, Patient

# The type may be a sender's claim, so no other gives a file name that a computer would run.
_EXTENSIONS = {
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/msword": "doc",
    "application/vnd.oasis.opendocument.text": "odt",
    "application/rtf": "rtf",
    "application/xml": "xml",
    "application/cda+xml": "xml",
    "x-application/hl7-v2+er7": "hl7",
    "text/html": "html",
    "text/plain": "txt",
    **{f"image/{name}": name for name in ("png", "jpeg", "tiff", "gif", "bmp", "webp")},
}


def keep(patient: Patient, original: rows.Original) -> int:
    """Its id. The same content is kept once for a patient."""
    digest = hashlib.sha256(original.data).hexdigest()
    if kept := patient.originals.filter(sha256=digest).values_list("pk", flat=True).first():
        return kept
    return Original.objects.create(
        patient=patient,
        sha256=digest,
        media_type=original.media_type,
        size=len(original.data),
        words=original.words,
        data=original.data,
    ).pk


def described(original_id: int) -> Original:
    """Without its content and its words."""
    return Original.objects.defer("data", "words").get(pk=original_id)


def content(original_id: int) -> bytes:
    return bytes(Original.objects.values_list("data", flat=True).get(pk=original_id))


def words(original_id: int) -> list[rows.Word]:
    return [rows.Word(*each) for each in Original.objects.values_list("words", flat=True).get(pk=original_id)]


def extension(media_type: str) -> str:
    return _EXTENSIONS.get(media_type.partition(";")[0], "bin")
