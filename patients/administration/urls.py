from django.urls import path

from patients.administration import grant_views, unit_views, user_views

urlpatterns = [
    path("administration/users/", user_views.users, name="users"),
    path("administration/users/new/", user_views.new_user, name="new-user"),
    path("administration/users/<int:user_id>/", user_views.user, name="user"),
    path("administration/units/", unit_views.care_units, name="care-units"),
    path("administration/units/<int:unit_id>/", unit_views.care_unit, name="care-unit"),
    path("administration/grants/", grant_views.all_grants, name="grants"),
]
