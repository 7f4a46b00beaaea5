from django.urls import path

from qa.review.views import cases, projects, sets, tasks

urlpatterns = [
    path("notices/", cases.notices, name="notices"),
    path("review/", cases.queue, name="review"),
    path("review/next/", cases.take_next, name="next-case"),
    path("review/<uuid:case_id>/", cases.case, name="case"),
    path("review/<uuid:case_id>/take/", cases.take, name="take-case"),
    path("review/<uuid:case_id>/skip/", cases.skip, name="skip-case"),
    path("annotation/", tasks.task_list, name="annotation"),
    path("annotation/<int:project_id>/next/", tasks.next_task, name="next-task"),
    path("annotation/<uuid:task_id>/", tasks.task, name="task"),
    path("annotation/<uuid:task_id>/draft/", tasks.draft, name="task-draft"),
    path("projects/", projects.project_list, name="projects"),
    path("projects/new/", projects.new_project, name="new-project"),
    path("projects/<int:project_id>/", projects.project, name="project"),
    path("projects/<int:project_id>/publish/", projects.change_project, {"action": "publish"}, name="publish-project"),
    path("projects/<int:project_id>/close/", projects.change_project, {"action": "close"}, name="close-project"),
    path("projects/<int:project_id>/items/<int:item_id>/", projects.project_item, name="project-item"),
    path("question-sets/", sets.set_list, name="question-sets"),
    path("question-sets/<slug:name>/", sets.question_set, name="question-set"),
    path("question-sets/<slug:name>/versions/<int:number>.json", sets.export, name="export-set"),
    path("question-sets/<slug:name>/confirm/", sets.confirm_edit, name="confirm-set-edit"),
    path("question-sets/<slug:name>/new/", sets.question, name="new-question"),
    path("question-sets/<slug:name>/questions/<slug:key>/", sets.question, name="question"),
]
