"""The "default" mailer enqueues each message, and the worker sends it through "delivery"."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from entree.settings.environment import env


def build_mailer(url: str) -> dict[str, Any]:
    """Return the `MAILERS` entry for `url`, the value of ENTREE_EMAIL_URL."""
    try:
        # smtps means implicit TLS (RFC 8314), but django-environ reads it as STARTTLS.
        config = env.email_url_config(url.replace("smtps://", "smtp+ssl://", 1))
        backend = config["EMAIL_BACKEND"]
        if ".smtp." in backend and not config["EMAIL_HOST"]:
            raise ValueError("The URL has no host.")
    except ImproperlyConfigured, ValueError:
        # The URL contains a password, so the message omits both it and the cause.
        example = "smtp+tls://user:password@mail.example.com:587"
        raise ImproperlyConfigured(f"ENTREE_EMAIL_URL must look like {example}.") from None
    options = {}
    if ".smtp." in backend:
        options = {
            "host": config["EMAIL_HOST"],
            "port": config["EMAIL_PORT"],
            "username": config["EMAIL_HOST_USER"],
            "password": config["EMAIL_HOST_PASSWORD"],
            "use_tls": bool(config.get("EMAIL_USE_TLS")),
            "use_ssl": bool(config.get("EMAIL_USE_SSL")),
            "timeout": 10,
        }
    elif ".filebased." in backend:
        options = {"file_path": config["EMAIL_FILE_PATH"]}
    return {"BACKEND": backend, "OPTIONS": options}


_url = env.str("ENTREE_EMAIL_URL", "")
ENTREE_SENDS_MAIL = bool(_url)
MAILERS = {
    "default": {"BACKEND": "entree.common.mail.QueuedEmailBackend"},
    "delivery": build_mailer(_url or "dummymail://"),
}
DEFAULT_FROM_EMAIL = env.str("ENTREE_EMAIL_FROM", "Entrée <entree@localhost>")
