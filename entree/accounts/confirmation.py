"""Signed tokens that confirm an account's address."""

from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.db.models import QuerySet
from django.utils import timezone

from entree.accounts.models import User

CONFIRMATION_TIMEOUT = timedelta(days=3)
_UNUSED_SIGN_UP_TTL = timedelta(days=30)
_SALT = "confirm address"


def needs_confirmation(user: User) -> bool:
    """Return whether `user` is barred from signing in. No one is, on a site without mail."""
    return user.awaits_confirmation and settings.ENTREE_SENDS_MAIL


def make_confirmation_token(user: User) -> str:
    """Return a token for `user` that expires after `CONFIRMATION_TIMEOUT` or a new password."""
    return signing.dumps([user.pk, _get_password_fingerprint(user)], salt=_SALT)


def find_user_by_token(token: str) -> User | None:
    """Return the user of a `token` from `make_confirmation_token`, or None if it is invalid."""
    try:
        user_id, fingerprint = signing.loads(token, salt=_SALT, max_age=CONFIRMATION_TIMEOUT)
    except signing.BadSignature:
        return None
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if user and _get_password_fingerprint(user) == fingerprint else None


def confirm_address(user: User) -> None:
    user.awaits_confirmation = False
    user.save(update_fields=["awaits_confirmation"])


def get_unused_sign_ups() -> QuerySet[User]:
    """Return the accounts that were never confirmed or signed in to. They hold no history."""
    return User.objects.filter(awaits_confirmation=True, last_login=None, is_staff=False)


def get_expired_sign_ups() -> QuerySet[User]:
    return get_unused_sign_ups().filter(date_joined__lt=timezone.now() - _UNUSED_SIGN_UP_TTL)


def _get_password_fingerprint(user: User) -> str:
    return user.get_session_auth_hash()[:16]
