from django.urls import path, re_path

from qa.evaluation import views

urlpatterns = [
    path("", views.run_list, name="runs"),
    path("labels/", views.upload_labels, name="labels"),
    path("compare/", views.compare_runs, name="compare-runs"),
    path("runs/new/", views.new_run, name="new-run"),
    path("runs/<int:run_id>/", views.run_report, name="run"),
    path("runs/<int:run_id>/progress/", views.run_progress, name="run-progress"),
    path("runs/<int:run_id>/calibrate/", views.calibrate, name="calibrate"),
    path("runs/<int:run_id>/answers/", views.run_answers, name="run-answers"),
    path("runs/<int:run_id>/answers/<int:item_id>/", views.run_answer, name="run-answer"),
    re_path(r"^runs/(?P<run_id>\d+)/(?P<action>cancel|resume|regrade)/$", views.change_run, name="change-run"),
    re_path(r"^runs/(?P<run_id>\d+)/report\.(?P<kind>csv|json|html)$", views.export_run, name="export-run"),
    path("calibrators/<int:calibrator_id>/", views.calibrator_page, name="calibrator"),
]
