"""A model is as sure of a misread word as of any other, so no calibration covers what OCR was unsure of."""

from patients.models import Document
from patients.records import originals
from patients.records.originals.alignment import place
from patients.records.versions import load_record
from qa.answers.assessment import DOUBTFUL_READING, review_reason
from qa.answers.models import Answer


def note_doubtful_reading(answer: Answer) -> None:
    """With no passage the answer rests on all that was read, as the misread word may be the one that it missed."""
    answer.review_reasons = [each for each in answer.review_reasons if each["code"] != DOUBTFUL_READING]
    version = answer.job.version
    scans = Document.objects.filter(patient=version.patient_id, ocr=True, unread=False)
    if answer.outcome == Answer.Outcome.DECLINED or not scans.exists():
        return
    if answer.quotes:
        message = "Its passage was read from a scan, and a word in it may be misread. Check the original."
        doubted = any(
            quote["document"] == scan.pk and quote["start"] < end and start < quote["end"]
            for scan in scans.filter(pk__in=[quote["document"] for quote in answer.quotes])
            for start, end in _doubtful_spans(scan)
            for quote in answer.quotes
        )
    else:
        message = "Some words of a scan in the record may be misread, and the answer may be among them."
        read = [entry.document_id for entry in answer.job.asked_of.of(load_record(version)).entries if entry.ocr]
        doubted = any(map(_doubtful_spans, scans.filter(pk__in=read)))
    if doubted:
        answer.review_reasons.append(review_reason(DOUBTFUL_READING, message))


def _doubtful_spans(scan: Document) -> list[tuple[int, int]]:
    """All of it, if nothing says how sure the reading was."""
    words = originals.words(scan.original_id) if scan.original_id else []
    if all(word.confidence is None for word in words):
        return [(0, len(scan.text))]
    return [(each.start, each.end) for each in place(scan.text, words) if each.doubtful]
