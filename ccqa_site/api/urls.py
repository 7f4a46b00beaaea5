from collections.abc import Callable
from typing import Any, cast

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, include, path
from django.utils import translation
from django.views.decorators.csrf import csrf_exempt

from ccqa_site.api import launch_views, reference, token_views
from ccqa_site.api.application import api
from ccqa_site.api.errors import ApiError


def _for_programs(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Each route checks a token in place of a sign-in. Replies are in English, whoever asks."""

    @login_not_required
    @csrf_exempt
    def api_view(request: HttpRequest, **arguments: Any) -> HttpResponse:
        with translation.override(settings.LANGUAGE_CODE):
            response = view(request, **arguments)
        if response.status_code != 405:
            return response
        refusal = ApiError(405, f"This route takes {response['Allow']}.").response()
        refusal["Allow"] = response["Allow"]
        return refusal

    return api_view


def _no_route(request: HttpRequest, rest: str) -> HttpResponse:
    return ApiError(404, "There is no such route. They are listed at /api/v1/, and end in no slash.").response()


_routes = [each for each in cast(list[URLPattern], api.urls[0]) if each.name != "api-root"]
_v1 = [
    path("", reference.reference, name="reference"),
    path("openapi.json", _for_programs(reference.openapi), name="openapi"),
    *(path(str(each.pattern), _for_programs(each.callback), name=each.name) for each in _routes),
    path("<path:rest>", _for_programs(_no_route), name="no-route"),
]

urlpatterns = [
    path("api/v1/", include((_v1, "api"))),
    path("open/", launch_views.launch_by_form, name="launch-by-form"),
    path("open/<slug:secret>/", launch_views.launch, name="launch"),
    path("tokens/", token_views.token_list, name="tokens"),
    path("tokens/new/", token_views.new_token, name="new-token"),
    path("tokens/accounts/new/", token_views.new_service_account, name="new-service-account"),
    path("tokens/accounts/<int:user_id>/new/", token_views.new_token, name="new-service-token"),
    path("tokens/<slug:token_id>/approve/", token_views.approve, name="approve-token"),
    path("tokens/<slug:token_id>/revoke/", token_views.revoke, name="revoke-token"),
]
