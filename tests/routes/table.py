"""Who is let in to each route. A new route needs a line here, and world.py needs whatever its URL names.

The roles are spelt out, and not taken from patients.roles, so that a change there has to be made here too.
"""

from dataclasses import dataclass, field
from enum import Enum

from tests.routes.people import HERE, NOBODY


class Needs(Enum):
    ROLE = "the role alone"
    UNIT = "the role, and the patient's care unit"
    CHART = "the role, and the care unit or emergency access"


@dataclass(frozen=True)
class Rule:
    roles: str = ""
    needs: Needs = Needs.ROLE
    # For what is one person's own: their names, in place of roles.
    only: str | None = None
    public: bool = False
    # URL arguments that are not world.py's of the same name: the argument, and the name of the one to use.
    arguments: dict = field(default_factory=dict)
    query: str = ""
    # What a POST sends, so that it gets as far as the check.
    data: dict = field(default_factory=dict)
    # The field in which it sends a file too.
    file: str = ""
    # Where a 404 or a 403 is the answer to everyone, and no refusal of a person.
    always: int | None = None

    def lets_in(self, person):
        if self.public or person == NOBODY:
            return self.public
        if self.only is not None:
            return person.name in self.only.split()
        reaches = person.unit == HERE or (self.needs == Needs.CHART and person.has_emergency_access)
        return (self.needs == Needs.ROLE or reaches) and not person.roles.isdisjoint(self.roles.split())


def each(routes, rule):
    return dict.fromkeys(routes.split(), rule)


UNIT, CHART = Needs.UNIT, Needs.CHART
READERS, ASKERS = "clinician curator reviewer", "clinician curator"
ANYONE = f"{READERS} annotator analyst privacy_officer administrator"
_CLINIC = {"batch_id": "clinic_id"}
_SCREEN = {"batch_id": "screen_id"}
_REASON = {"reason": "The side is wrong."}

# By the route's name. "POST name" gives that method a rule of its own.
_OWN_IMPORT = Rule(only="clinician", arguments={"run_id": "import_id"})

PAGES = {
    # Signing in, and the probes
    **each("sign-in sign-in-code sign-in-enrol session language healthz readyz metrics", Rule(public=True)),
    **each("sso sso-callback", Rule(public=True, always=404)),
    **each("home sign-out password account second-factor notices", Rule(ANYONE)),
    # Records
    **each("patients search", Rule(READERS, data={"search": "penicillin"})),
    **each("import import-preview", Rule(ASKERS)),
    **each("import-result import-progress import-cancel import-decide import-undo", _OWN_IMPORT),
    **each("document removed-documents original original-page original-file", Rule(READERS, CHART)),
    "date-document": Rule(ASKERS, UNIT, data={"dating-date": "2021-03-04"}),
    "POST document": Rule(ASKERS, UNIT, data=_REASON),
    "duplicates": Rule(ASKERS),
    **each("merge-patients merge", Rule(ASKERS, UNIT)),
    # The chart
    **each("chart filter-record passage record-changes summary summary-answers", Rule(READERS, CHART)),
    **each("poll card cancel quote verified-quote", Rule(READERS, CHART)),
    "flag": Rule(READERS, CHART, data=_REASON),
    "verify": Rule("clinician reviewer", UNIT, data={"confirms": "1"}),
    "ask": Rule(ASKERS, CHART, data={"text": "What is she allergic to?"}),
    **each("compute-summary cancel-summary search-tumours work-out-course", Rule(ASKERS, CHART)),
    **each("tumours searching-tumours overview working-out-course", Rule(READERS, CHART)),
    "board": Rule(READERS, CHART),
    **each("set-board-question pin", Rule("clinician", UNIT, data={"question": "Operate?", "pinned": "1"})),
    "event": Rule(READERS, CHART, query="kind=treatment"),
    "decide-event": Rule("clinician reviewer", UNIT, data={"action": "confirm"}),
    "decide-tumour": Rule("clinician reviewer", UNIT, data={"action": "confirm", "number": 1, "state": "any"}),
    "export-course": Rule(READERS, UNIT),
    # Emergency access and oversight
    "emergency": Rule("clinician"),
    "end-emergency": Rule(only="on_call"),
    **each("emergency-reviews emergency-review access-log patient-log", Rule("privacy_officer")),
    **each("refusal-log change-log widened-access log-integrity", Rule("privacy_officer")),
    "user-log": Rule("privacy_officer", query="name=clinician"),
    **each("privacy privacy-patient privacy-export privacy-erase", Rule("privacy_officer")),
    **each("privacy-erased privacy-readmit", Rule("privacy_officer", arguments={"patient_id": "erased_id"})),
    "backup-key": Rule("administrator"),
    # Administration
    **each("users new-user user care-units care-unit grants", Rule("administrator")),
    **each("status models revert-model", Rule("administrator curator")),
    # Tokens, and opening a chart from another system
    **each("tokens new-token", Rule(ANYONE)),
    "api:reference": Rule(public=True),
    "new-service-account": Rule("administrator"),
    "new-service-token": Rule("administrator", arguments={"user_id": "service_id"}),
    "approve-token": Rule("privacy_officer"),
    "revoke-token": Rule("administrator privacy_officer"),
    "launch-by-form": Rule(public=True, always=403),
    "launch": Rule(READERS, CHART),
    # Registry tables and clinic lists
    **each("registry clinics", Rule(READERS)),
    **each("new-table new-clinic candidates", Rule(ASKERS)),
    "table-questions": Rule(ASKERS, query="question_set=breast"),
    **each("table table-row sign-off withdraw-sign-off restore-sign-off", Rule(READERS, UNIT)),
    "export-table": Rule(READERS, UNIT, query="format=csv"),
    "flag-cell": Rule(READERS, UNIT, data={"key": "CQ3", **_REASON}),
    "review-row": Rule("reviewer", UNIT),
    **each("ask-row add-to-table remove-from-table cancel-table resume-table", Rule(ASKERS, UNIT)),
    **each("clinic clinic-sheets", Rule(READERS, UNIT, arguments=_CLINIC)),
    **each("add-to-clinic remove-from-clinic cancel-clinic resume-clinic", Rule(ASKERS, UNIT, arguments=_CLINIC)),
    "settle-cell": Rule("clinician reviewer", UNIT, query="key=CQ3"),
    **each("column filter-column", Rule(READERS, UNIT)),
    **each("draw-cells new-column edit-column remove-column save-column", Rule(ASKERS, UNIT)),
    "screening": Rule(READERS),
    "new-screen": Rule(ASKERS),
    **each("screen screen-row screen-seen export-screen settle-criterion", Rule(READERS, UNIT, arguments=_SCREEN)),
    **each("screen-criteria decide-candidate screen-again", Rule(ASKERS, UNIT, arguments=_SCREEN)),
    **each("add-to-screen remove-from-screen cancel-screen resume-screen", Rule(ASKERS, UNIT, arguments=_SCREEN)),
    "delete-screen": Rule(only="clinician curator", arguments=_SCREEN),
    "delete-table": Rule(only="clinician curator"),
    "delete-clinic": Rule(only="clinician curator", arguments=_CLINIC),
    # Review, judging and annotation
    **each("review next-case judging next-judgement", Rule("reviewer")),
    **each("case take-case skip-case judgement skip-judgement", Rule("reviewer", UNIT)),
    **each("annotation next-task", Rule("annotator")),
    **each("task task-draft", Rule(only="annotator")),
    **each("projects new-project question-sets question-set new-question question confirm-set-edit", Rule("curator")),
    "export-set": Rule("curator", arguments={"number": "set_number"}),
    **each("project publish-project close-project project-item", Rule("curator", UNIT)),
    # Evaluation, tuning and promotion
    **each("runs labels question-runs compare-runs new-run daily-use calibrator computation", Rule("curator")),
    **each("run run-progress calibrate run-answers change-run export-run adjudicate mend-gold", Rule("curator", UNIT)),
    **each(
        "question-run question-run-progress cancel-question-run",
        Rule("curator", UNIT, arguments={"run_id": "question_run_id"}),
    ),
    "question-run-answer": Rule(
        "curator", UNIT, arguments={"run_id": "question_run_id", "item_id": "question_item_id"}
    ),
    "run-answer": Rule("curator", UNIT, arguments={"item_id": "run_item_id"}),
    **each("validations new-validation", Rule("curator")),
    **each("validation validation-progress validation-report doubtful-labels doubtful-label", Rule("curator", UNIT)),
    **each("tuning new-tuning", Rule("curator")),
    **each("one-tuning cancel-tuning", Rule("curator", UNIT, arguments={"number": "tuning_id"})),
    **each("compare-model comparison-progress start-comparison fit-candidate promote-model", Rule("curator")),
    **each("labelling draw-curve answer-unlabelled label-unsure", Rule("curator")),
    "past-comparison": Rule("curator", UNIT),
    # Cohorts
    **each("cohorts cohort-ask cohort-sql cohort-tables cohort-examples cohort-remove-example", Rule("analyst")),
    **each("inquiry inquiry-poll inquiry-cancel inquiry-repeat inquiry-export inquiry-relink", Rule("analyst")),
    **each("inquiry-search inquiry-flag inquiry-settle inquiry-example", Rule("analyst")),
    **each("plan-new plan-edit plan-concepts plan-run", Rule("analyst")),
    "inquiry-patients": Rule(only="researcher outside_expert"),
    "inquiry-passage": Rule(only="researcher"),
}

# Each person calls with a token of their own that has every scope, and with no session.
API = {
    "api:openapi": Rule(public=True),
    "api:no-route": Rule(public=True, always=404),
    **each("api:get_token api:list_question_sets", Rule(ANYONE)),
    "api:create_launch": Rule(ANYONE, data={"identifier": "X-4711"}),
    "api:find_patient": Rule(READERS, UNIT, data={"identifier": "X-4711"}),
    "api:import_records": Rule(ASKERS, file="files"),
    "api:list_imports": Rule(ASKERS),
    "api:get_import": Rule(only="clinician"),
    "api:search_tumours": Rule(ASKERS, UNIT),
    **each("api:list_questions api:get_question api:list_tumours", Rule(READERS, UNIT)),
    "api:work_out_course": Rule(ASKERS, UNIT),
    **each("api:get_course api:get_course_as_mcode", Rule(READERS, UNIT)),
    "api:ask": Rule(ASKERS, UNIT, data={"text": "What is she allergic to?"}),
    "api:cancel_question": Rule(READERS, UNIT),
    "api:flag_answer": Rule(READERS, UNIT, data=_REASON),
    "api:import_label_table": Rule("curator", file="file"),
    **each("api:list_labels api:list_runs api:start_run", Rule("curator")),
    "api:list_patient_labels": Rule("curator", UNIT),
    "api:set_label": Rule("curator", UNIT, data={"key": "CQ3", "answer": "Left"}),
    **each("api:get_run api:get_run_report api:cancel_run", Rule("curator", UNIT)),
}
