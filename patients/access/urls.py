from django.urls import path

from patients.access.views import emergency_views, grant_views, unit_views, user_views

urlpatterns = [
    path("administration/users/", user_views.users, name="users"),
    path("administration/users/new/", user_views.new_user, name="new-user"),
    path("administration/users/<int:user_id>/", user_views.user, name="user"),
    path("administration/units/", unit_views.care_units, name="care-units"),
    path("administration/units/<int:unit_id>/", unit_views.care_unit, name="care-unit"),
    path("administration/grants/", grant_views.all_grants, name="grants"),
    path("emergency/", emergency_views.emergency, name="emergency"),
    path("emergency/<uuid:patient_id>/end/", emergency_views.end, name="end-emergency"),
    path("oversight/emergencies/", emergency_views.reviews, name="emergency-reviews"),
    path("oversight/emergencies/<int:emergency_id>/", emergency_views.review, name="emergency-review"),
]
