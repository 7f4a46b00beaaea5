from django.urls import path

from qa.chart import views

_job = "patients/<uuid:patient_id>/questions/<uuid:job_id>/"

urlpatterns = [
    path("patients/<uuid:patient_id>/", views.chart, name="chart"),
    path("patients/<uuid:patient_id>/ask/", views.ask, name="ask"),
    path(_job, views.poll, name="poll"),
    path(_job + "cancel/", views.cancel, name="cancel"),
    path(_job + "flag/", views.flag, name="flag"),
    path(_job + "quotes/verified/", views.verified_quote, name="verified-quote"),
    path(_job + "quotes/<int:number>/", views.quote, name="quote"),
]
