from django.urls import include, path, re_path

from qa.evaluation.views import calibrators, computing, judging, questions, runs

_curators = [
    path("", runs.run_list, name="runs"),
    path("labels/", runs.upload_labels, name="labels"),
    path("compare/", runs.compare_runs, name="compare-runs"),
    path("computation/", computing.computation, name="computation"),
    path("runs/new/", runs.new_run, name="new-run"),
    path("runs/<int:run_id>/", runs.run_report, name="run"),
    path("runs/<int:run_id>/progress/", runs.run_progress, name="run-progress"),
    path("runs/<int:run_id>/calibrate/", runs.calibrate, name="calibrate"),
    path("runs/<int:run_id>/answers/", runs.run_answers, name="run-answers"),
    path("runs/<int:run_id>/answers/<int:item_id>/", runs.run_answer, name="run-answer"),
    re_path(r"^runs/(?P<run_id>\d+)/(?P<action>cancel|resume|regrade)/$", runs.change_run, name="change-run"),
    re_path(r"^runs/(?P<run_id>\d+)/report\.(?P<kind>csv|json|html)$", runs.export_run, name="export-run"),
    path("runs/<int:run_id>/adjudicate/", runs.adjudicate, name="adjudicate"),
    path("runs/<int:run_id>/mend/<uuid:judgement_id>/", runs.adjudicate, name="mend-gold"),
    path("questions/", questions.run_list, name="question-runs"),
    path("questions/<int:run_id>/", questions.report, name="question-run"),
    path("questions/<int:run_id>/progress/", questions.progress, name="question-run-progress"),
    path("questions/<int:run_id>/cancel/", questions.cancel, name="cancel-question-run"),
    path("questions/<int:run_id>/answers/<int:item_id>/", questions.answer, name="question-run-answer"),
    path("daily-use/", judging.daily_use, name="daily-use"),
    path("calibrators/<int:calibrator_id>/", calibrators.calibrator_page, name="calibrator"),
]
urlpatterns = [
    path("evaluation/", include(_curators)),
    path("judging/", judging.queue, name="judging"),
    path("judging/next/", judging.take_next, name="next-judgement"),
    path("judging/<uuid:judgement_id>/", judging.judgement, name="judgement"),
    path("judging/<uuid:judgement_id>/skip/", judging.skip, name="skip-judgement"),
]
