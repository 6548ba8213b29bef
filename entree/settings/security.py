"""The public URL, the secret key, response headers, authentication and request limits."""

import re
from datetime import timedelta
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP
from django.utils.functional import lazy
from django.utils.module_loading import import_string

from entree.settings.environment import env

_PUBLIC_URL_PATTERN = re.compile(r"https?://[^/?#\s]+(/[\w-]+)*", re.ASCII | re.IGNORECASE)


def _parse_public_url(url: str) -> SplitResult:
    error_message = (
        "ENTREE_PUBLIC_URL must look like https://guide.example.org or "
        f"https://example.org/guide; it is {url!r}."
    )
    try:
        parts = urlsplit(url)
        is_valid = parts.hostname and parts.port != 0 and _PUBLIC_URL_PATTERN.fullmatch(url)
    except ValueError as error:
        raise ImproperlyConfigured(error_message) from error
    if url and not is_valid:
        raise ImproperlyConfigured(error_message)
    return parts._replace(netloc=parts.netloc.lower())


def _get_stored_key(name: str) -> str:
    return import_string("entree.operations.secret_key.get_stored_key")(name)


DEBUG = env.bool("ENTREE_DEBUG", False)

ENTREE_SECRET_KEY = env.str("ENTREE_SECRET_KEY", "")
if 0 < len(ENTREE_SECRET_KEY) < 50:
    raise ImproperlyConfigured("ENTREE_SECRET_KEY must be at least 50 characters long.")
# Lazy, because the key may be in the database, and a restore replaces it under a running server.
SECRET_KEY = ENTREE_SECRET_KEY or lazy(_get_stored_key, str)("secret key")
ENTREE_CUSTOMER_KEY = lazy(_get_stored_key, str)("customer key")

ENTREE_PUBLIC_URL = env.str("ENTREE_PUBLIC_URL", "").rstrip("/")
_public = _parse_public_url(ENTREE_PUBLIC_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *env.list("ENTREE_ALLOWED_HOSTS", default=[])]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

FORCE_SCRIPT_NAME = _public.path or None
STATIC_URL = f"{_public.path}/static/"
if FORCE_SCRIPT_NAME:
    # The host's own site may be Django too, and its cookies are also sent to this path.
    SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "entree_session", "entree_csrf"

# Entrée serves plain HTTP, so an https URL implies a reverse proxy.
_https = _public.scheme == "https"
ENTREE_PROXIES = env.int("ENTREE_PROXIES", int(_https))
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
if _https:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [f"^{_public.path}/healthz$".replace("^/", "^")]
    # HSTS binds the whole host, so under a path prefix it is left to the host's own site.
    SECURE_HSTS_SECONDS = env.int("ENTREE_HSTS_SECONDS", 0 if _public.path else 365 * 24 * 3600)
    # Both bind other sites of the domain and are hard to revoke, so they are opt-in.
    SECURE_HSTS_PRELOAD = env.bool("ENTREE_HSTS_PRELOAD", False)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = env.bool("ENTREE_HSTS_SUBDOMAINS", SECURE_HSTS_PRELOAD)
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # these recommend the two above

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "https:"],  # curators link to external photos
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

ENTREE_RATE_LIMIT = env.bool("ENTREE_RATE_LIMIT", True)
ENTREE_REQUESTS_A_MINUTE = max(env.int("ENTREE_REQUESTS_A_MINUTE", 1200), 1)
ENTREE_ANONYMISE_AFTER_DAYS = env.int("ENTREE_ANONYMISE_AFTER_DAYS", 180)
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "taste"
LOGOUT_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "entree.dining.views.errors.handle_csrf_failure"
SESSION_COOKIE_AGE = 365 * 24 * 60 * 60  # since last use; see `track_sign_in`
PASSWORD_RESET_TIMEOUT = 60 * 60
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By username and IP address together, so failures lock out neither a shared network nor the owner.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "operations/locked_out.html"
