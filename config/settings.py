from datetime import timedelta
from pathlib import Path
from typing import Any

from celery.schedules import crontab

import dibs
from config import environment

ROOT = Path(__file__).resolve().parent.parent

DIBS_VERSION = dibs.__version__
DIBS_HOME = environment.home()
DIBS_REDIS_URL = environment.redis_url()
_public = environment.public_url()
DIBS_PUBLIC_URL = _public.geturl() if _public else ""
DIBS_WEBHOOK_NETWORKS = environment.networks("DIBS_WEBHOOK_NETWORKS")
DIBS_WEBHOOK_SENDERS = 32
DIBS_GITHUB_SYNCS = 4
DIBS_TRUSTED_PROXIES = environment.networks("DIBS_TRUSTED_PROXIES", "127.0.0.1 ::1")
DIBS_RATE_LIMIT = environment.number("DIBS_RATE_LIMIT", 12_000)
DIBS_KEEP_RESULTS_DAYS = environment.days("DIBS_KEEP_RESULTS_DAYS", 180)
DIBS_KEEP_CHANGES_DAYS = environment.days("DIBS_KEEP_CHANGES_DAYS", 90)
DIBS_KEEP_LOGS_DAYS = environment.days("DIBS_KEEP_LOGS_DAYS", 30)
DIBS_KEEP_DELIVERIES_DAYS = environment.days("DIBS_KEEP_DELIVERIES_DAYS", 30)

SECRET_KEY = environment.secret_key(DIBS_HOME)
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += environment.text("DIBS_ALLOWED_HOSTS").replace(",", " ").split()
if _public:
    ALLOWED_HOSTS.append(
        f"[{_public.hostname}]" if "[" in _public.netloc else str(_public.hostname)
    )
    CSRF_TRUSTED_ORIGINS = [DIBS_PUBLIC_URL]
if _public and _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    # HSTS for subdomains, and preloading, would bind hosts that are not this server's.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore ports, so Django's default names would clash with another app on localhost.
SESSION_COOKIE_NAME = "dibs_session"

DATABASES = {"default": environment.database(DIBS_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "operations",
    "workspaces",
    "workspaces.webhooks",
    "tracker",
    "holds",
    "holds.costs",
    "holds.footprints",
    "holds.output",
    "inbox",
    "leases",
    "claims",
    "intake",
    "runners",
    "pages",
]
MIDDLEWARE = [
    "hosting.shortcuts.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.common.CommonMiddleware",
    "operations.origin.remember_request",
    "hosting.shortcuts.answer_api",
    # The API passes through none of these.
    "csp.middleware.CSPMiddleware",
    "hosting.failures.OutageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "pages.frame.unsent.UnsentMiddleware",
    "pages.frame.markdown.limit_each_page",
    "axes.middleware.AxesMiddleware",
]
CSRF_FAILURE_VIEW = "pages.frame.unsent.stale_token"
ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["pages.templatetags.controls", "pages.templatetags.text"],
        },
    }
]

# Served from where they are installed, so there is no collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [ROOT / "static"]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False

AUTH_USER_MODEL = "workspaces.User"
LOGIN_URL = "/login"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
] + [{"NAME": "workspaces.signing_in.EndsLockOut"}]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["workspaces.authentication.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Dibs",
    "DESCRIPTION": "One ranked inbox, exclusive leases and claims for AI coding agents.",
    "VERSION": DIBS_VERSION,
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "ENUM_ADD_EXPLICIT_BLANK_NULL_CHOICE": False,
    "POSTPROCESSING_HOOKS": [],
}

CELERY_BROKER_URL, CELERY_BROKER_USE_SSL = environment.broker(DIBS_REDIS_URL)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "dibs"
CELERY_TASK_IGNORE_RESULT = True
# Threads start on demand. Four are left for other jobs however many receivers are slow.
CELERY_WORKER_CONCURRENCY = DIBS_WEBHOOK_SENDERS + DIBS_GITHUB_SYNCS + 4
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# The schedule is kept in memory; every job also runs when beat starts.
CELERY_BEAT_SCHEDULER = "hosting.beat:Scheduler"
CELERY_BEAT_SCHEDULE: dict[str, dict[str, Any]] = {
    "upkeep": {"task": "inbox.upkeep", "schedule": 10, "options": {"expires": 10}},
    "expiries": {"task": "leases.record_expiries", "schedule": 10, "options": {"expires": 10}},
    "runners": {"task": "runners.tell_of_gone", "schedule": 10, "options": {"expires": 10}},
    "sweep": {"task": "claims.sweep", "schedule": crontab(minute=0)},
    "pool": {"task": "inbox.sample_pool", "schedule": crontab(minute="*/5")},
    "webhooks": {"task": "webhooks.dispatch", "schedule": 2, "options": {"expires": 10}},
    "github": {"task": "github.poll", "schedule": 5, "options": {"expires": 10}},
    "receipts": {"task": "operations.forget_receipts", "schedule": crontab(minute=30)},
    "prune": {"task": "hosting.prune", "schedule": crontab(minute=45, hour=3)},
}

_log_as_json = environment.choice("DIBS_LOG_FORMAT", "text", "json") == "json"
_log_requests = environment.choice("DIBS_LOG_REQUESTS", "0", "1") == "1"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"safe": {"()": "hosting.logs.Formatter", "as_json": _log_as_json}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING"},
        # A refusal is an ordinary answer here, not a warning.
        "django.request": {"level": "ERROR"},
        # Its traceback advises a setting that Dibs does not read. The reply names the right one.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        "dibs.requests": {"level": "INFO" if _log_requests else "WARNING"},
    },
}
