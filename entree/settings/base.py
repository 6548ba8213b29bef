"""Apps, middleware, templates, static files, tasks and logging."""

import os

from django.core.exceptions import ImproperlyConfigured

from entree.settings.environment import BASE_DIR, env
from entree.settings.environment import ENTREE_HOME as ENTREE_HOME

INSTALLED_APPS = [
    "entree.operations",
    "entree.api",
    "entree.curation",
    "entree.guide",
    "entree.dining",
    "entree.experiments",
    "entree.imports",
    "entree.learning",
    "entree.inference",
    "entree.visits",
    "entree.accounts",
    "entree.catalogue",
    "entree.curation.apps.CuratorsAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.sitemaps",
    "django.contrib.staticfiles",
    "django_tasks_db",
    "axes",
    "corsheaders",
    "ninja",
]
MIDDLEWARE = [
    "entree.operations.middleware.path_prefix.PathPrefixMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "entree.operations.middleware.embedding.EmbeddingMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "entree.operations.middleware.language.LanguageMiddleware",
    "entree.operations.middleware.responses.ResponseMiddleware",
    "entree.operations.middleware.rate_limit.RateLimitMiddleware",
    "entree.dining.middleware.replay_duplicate_posts",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "entree.operations.middleware.size_limit.SizeLimitMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "entree.dining.middleware.track_sign_in",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "entree.urls"
# The operator's templates and static files take precedence over the package's.
_OVERRIDES = ENTREE_HOME / "overrides"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_OVERRIDES / "templates", BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
ENTREE_HAS_STATIC_OVERRIDES = (_OVERRIDES / "static").is_dir()
STATICFILES_DIRS = [BASE_DIR / "static"]
if ENTREE_HAS_STATIC_OVERRIDES:
    STATICFILES_DIRS.insert(0, _OVERRIDES / "static")
# `serve` collects the static files and sets this for its web processes. Otherwise the files are
# served from their source directories, uncompressed.
STATIC_ROOT = env.str("COLLECTED_STATIC_ROOT", None)
if STATIC_ROOT:
    STORAGES = {
        "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
        "staticfiles": {"BACKEND": "entree.operations.static_files.CollectedStorage"},
    }
WHITENOISE_USE_FINDERS = not STATIC_ROOT

TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": ["default", "mail"]}}
ENTREE_WEB_WORKERS = max(env.int("ENTREE_WEB_WORKERS", min(os.cpu_count() or 1, 4)), 1)

AUTH_USER_MODEL = "accounts.User"
TIME_ZONE = "UTC"

_log_level = env.str("ENTREE_LOG_LEVEL", "info").upper()
if _log_level not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured("ENTREE_LOG_LEVEL must be debug, info, warning or error.")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacting": {
            "class": "entree.operations.logs.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s",
            "datefmt": "%Y-%m-%dT%H:%M:%SZ",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "entree": {"level": _log_level},
        "django": {"handlers": [], "level": "WARNING"},
        # 4xx responses are routine, and logging them could fill the disk.
        "django.request": {"level": "ERROR"},
        "django.tasks": {"level": "ERROR"},
        "axes": {"level": "ERROR"},  # its warnings contain usernames and IP addresses
    },
}
