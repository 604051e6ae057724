from csp.decorators import csp_update
from django.contrib import admin
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from config.operations import OPERATIONS
from hosting import failures
from intake.github.views import github_webhook
from operations.rest import routes

# Swagger UI sets styles from script; its own script is served as a file.
api_docs = csp_update({"style-src": ["'self'", "'unsafe-inline'"]})(
    SpectacularSwaggerSplitView.as_view(url_name="openapi")
)

urlpatterns = [
    path("api/v1/", include(routes(OPERATIONS.values()))),
    path("api/v1/openapi.json", SpectacularJSONAPIView.as_view(), name="openapi"),
    path("api/docs", api_docs, name="api-docs"),
    re_path("^api/", failures.no_such_route),
    path("hooks/github/<slug:token>", github_webhook, name="github-webhook"),
    path("admin/", admin.site.urls),
    path("", include("pages.urls")),
]

handler400 = failures.bad_request
handler500 = failures.server_error
