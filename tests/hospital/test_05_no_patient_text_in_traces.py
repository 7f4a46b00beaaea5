"""Markers in a note, a question, an identifier and a name reach no log, broker message, URL or error page."""

from urllib.parse import unquote

from tests.hospital.working_day import IN_NOTE, IN_QUESTION, MARKERS


def markers_in(traces):
    assert traces
    return [marker for marker in MARKERS if marker.casefold() in unquote(str(traces)).casefold()]


def test_the_markers_did_pass_through_the_application(working_day):
    assert IN_QUESTION in working_day.answer
    assert IN_NOTE in str(working_day.query("SELECT text FROM patients_document"))


def test_the_logs_tell_of_requests_and_errors_but_quote_nothing(working_day):
    assert "IntegrityError" in working_day.site.log.read_text()
    assert "IntegrityError" in working_day.worker_log.read_text()
    assert markers_in(working_day.logs) == []


def test_the_broker_carries_none(working_day):
    assert markers_in(working_day.messages) == []


def test_no_address_or_title_that_the_browser_keeps_has_one(working_day):
    assert markers_in(working_day.addresses) == markers_in(working_day.titles) == []


def test_no_error_page_has_one(working_day):
    assert [status for status, _ in working_day.error_pages] == [500, 500, 403, 404, 400]
    assert markers_in(working_day.error_pages) == []
    assert markers_in(working_day.query("SELECT failure FROM answers_job WHERE failure != ''")) == []


def test_the_audit_log_holds_ids_only(working_day):
    assert markers_in(working_day.query("SELECT * FROM patients_auditevent")) == []
