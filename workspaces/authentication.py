"""Keys as DRF authentication."""

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from workspaces import keys, rate_limit
from workspaces.actors import Actor


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        actor = keys.authenticate(request.META.get("HTTP_AUTHORIZATION", ""))
        rate_limit.count_request(actor)
        return None, actor


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
