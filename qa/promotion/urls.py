from django.urls import include, path

from qa.promotion.views import comparing, labelling, language_models

_models = [
    path("", language_models.model_list, name="models"),
    path("changes/<int:switch_id>/", comparing.past_comparison, name="past-comparison"),
    path("changes/<int:switch_id>/undo/", language_models.go_back, name="revert-model"),
    path("<int:model_id>/compare/", comparing.comparison, name="compare-model"),
    path("<int:model_id>/compare/progress/", comparing.progress, name="comparison-progress"),
    path("<int:model_id>/compare/start/", comparing.start, name="start-comparison"),
    path("<int:model_id>/compare/fit/", comparing.fit, name="fit-candidate"),
    path("<int:model_id>/promote/", comparing.promote, name="promote-model"),
]
_labelling = [
    path("", labelling.advice, name="labelling"),
    path("curve/", labelling.draw_curve, name="draw-curve"),
    path("answers/", labelling.queue_answers, name="answer-unlabelled"),
    path("project/", labelling.start_project, name="label-unsure"),
]
urlpatterns = [path("models/", include(_models)), path("evaluation/labelling/", include(_labelling))]
