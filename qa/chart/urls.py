from django.urls import path

from qa.chart import summary_views, tumour_views, views
from qa.chart.board import views as board
from qa.chart.mcode import views as mcode
from qa.chart.overview import views as overview
from qa.chart.overview.patient_list import patient_list

_summary = "patients/<uuid:patient_id>/summary/"
_tumours = "patients/<uuid:patient_id>/tumours/"
_overview = "patients/<uuid:patient_id>/overview/"
_job = "patients/<uuid:patient_id>/questions/<uuid:job_id>/"

urlpatterns = [
    path("patients/", patient_list, name="patients"),
    path("patients/<uuid:patient_id>/", views.chart, name="chart"),
    path("patients/<uuid:patient_id>/ask/", views.ask, name="ask"),
    path("patients/<uuid:patient_id>/record/", views.filter_record, name="filter-record"),
    path("patients/<uuid:patient_id>/record/<int:document>/<int:start>-<int:end>/", views.passage, name="passage"),
    path("patients/<uuid:patient_id>/record/since/<int:seen>/", views.changes, name="record-changes"),
    path(_overview, overview.overview, name="overview"),
    path(_overview + "work-out/", overview.work_out, name="work-out-course"),
    path(_overview + "working/", overview.working, name="working-out-course"),
    path(_overview + "events/<int:number>/", overview.event, name="event"),
    path(_overview + "events/<int:number>/decide/", overview.decide, name="decide-event"),
    path("patients/<uuid:patient_id>/board/", board.sheet, name="board"),
    path("patients/<uuid:patient_id>/board/question/", board.set_question, name="set-board-question"),
    path(_overview + "mcode.json", mcode.download, name="export-course"),
    path(_summary, summary_views.summary, name="summary"),
    path(_summary + "answers/", summary_views.answers, name="summary-answers"),
    path(_summary + "compute/", summary_views.compute, name="compute-summary"),
    path(_summary + "cancel/", summary_views.cancel, name="cancel-summary"),
    path(_tumours, tumour_views.tumours, name="tumours"),
    path(_tumours + "search/", tumour_views.search, name="search-tumours"),
    path(_tumours + "searching/", tumour_views.searching, name="searching-tumours"),
    path(_tumours + "decide/", tumour_views.decide, name="decide-tumour"),
    path(_job, views.poll, name="poll"),
    path(_job + "card/", views.card, name="card"),
    path(_job + "cancel/", views.cancel, name="cancel"),
    path(_job + "flag/", views.flag, name="flag"),
    path(_job + "pin/", views.pin, name="pin"),
    path(_job + "verify/", views.verify, name="verify"),
    path(_job + "quotes/verified/", views.verified_quote, name="verified-quote"),
    path(_job + "quotes/<int:number>/", views.quote, name="quote"),
]
