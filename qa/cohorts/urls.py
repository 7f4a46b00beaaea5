from django.urls import path

from qa.cohorts.views import asking, checking, concepts, members, planning

_inquiry = "cohorts/<uuid:inquiry_id>/"

urlpatterns = [
    path("cohorts/", asking.start, name="cohorts"),
    path("cohorts/ask/", asking.ask, name="cohort-ask"),
    path("cohorts/sql/", asking.run_sql, name="cohort-sql"),
    path("cohorts/plan/", planning.new, name="plan-new"),
    path("cohorts/plan/edit/", planning.edit, name="plan-edit"),
    path("cohorts/plan/rows/<int:number>/concepts/", planning.concepts, name="plan-concepts"),
    path("cohorts/plan/run/", planning.run, name="plan-run"),
    path("cohorts/tables/", concepts.tables, name="cohort-tables"),
    path("cohorts/examples/", checking.list_examples, name="cohort-examples"),
    path("cohorts/examples/<int:example_id>/remove/", checking.remove_example, name="cohort-remove-example"),
    path(_inquiry, asking.show, name="inquiry"),
    path(_inquiry + "progress/", asking.poll, name="inquiry-poll"),
    path(_inquiry + "cancel/", asking.cancel, name="inquiry-cancel"),
    path(_inquiry + "repeat/", asking.repeat, name="inquiry-repeat"),
    path(_inquiry + "result.csv", asking.export, name="inquiry-export"),
    path(_inquiry + "terms/<int:number>/", concepts.relink, name="inquiry-relink"),
    path(_inquiry + "terms/<int:number>/search/", concepts.search, name="inquiry-search"),
    path(_inquiry + "flags/", checking.flag, name="inquiry-flag"),
    path(_inquiry + "flags/<int:doubt_id>/", checking.settle, name="inquiry-settle"),
    path(_inquiry + "example/", checking.save_example, name="inquiry-example"),
    path(_inquiry + "patients/", members.members, name="inquiry-patients"),
    path(_inquiry + "patients/<uuid:patient_id>/<uuid:job_id>/", members.passage, name="inquiry-passage"),
]
