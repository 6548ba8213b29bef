"""Creates and finds visitors and API keys. Identifiers and secrets are stored only as hashes."""

import hashlib
import hmac
import json
import secrets
from collections.abc import Iterable
from typing import NamedTuple

from axes.models import AccessAttempt
from django.conf import settings
from django.db import connection
from django.db.models import Q
from django.utils.crypto import salted_hmac

from entree.accounts.models import ApiKey, User, Visitor

# These run on every request for dishes. Compiling them with the ORM takes as long as the ranking.
_API_KEY_SQL = "SELECT id, scopes FROM accounts_apikey WHERE digest = %s AND revoked_at IS NULL"
_VISITOR_SQL = """
    SELECT v.id, v.key, v.learns FROM accounts_visitor v
    LEFT JOIN catalogue_batch b ON b.id = v.batch_id
    WHERE v.key = %s AND (b.id IS NULL OR b.published_at IS NOT NULL)
"""


class ActiveApiKey(NamedTuple):
    pk: int
    scopes: list[str]


def create_api_key(name: str, scopes: Iterable[str] = tuple(ApiKey.Scope)) -> str:
    """Store a new key called `name` and return its secret, which cannot be recovered later."""
    secret = f"entree_{secrets.token_urlsafe(32)}"
    ApiKey.objects.create(
        name=name, scopes=sorted(set(scopes)), prefix=secret[:12], digest=_compute_digest(secret)
    )
    return secret


def find_api_key(secret: str) -> ActiveApiKey | None:
    """Return the key with `secret`, or None if it is unknown or revoked."""
    with connection.cursor() as cursor:
        cursor.execute(_API_KEY_SQL, [_compute_digest(secret)])
        row = cursor.fetchone()
    return row and ActiveApiKey(row[0], json.loads(row[1]))


def make_visitor_key(kind: Visitor.Kind, name: str) -> str:
    """Return the `Visitor.key` for `name`: a cookie token, user id, customer id or host name."""
    if kind == Visitor.Kind.HOST:
        # Host names are guessable, so a copy of the tables alone must not confirm a guess.
        return salted_hmac("host", name, algorithm="sha256").hexdigest()
    digest = _compute_digest(f"{kind}:{name}")
    return sign_customer_digest(digest) if kind == Visitor.Kind.CUSTOMER else digest


def sign_customer_digest(digest: str) -> str:
    """Return the HMAC of `digest`, which covers a customer's id and so would confirm a guess.

    The key is not `SECRET_KEY`, because the result must survive a change of that.
    """
    return hmac.digest(str(settings.ENTREE_CUSTOMER_KEY).encode(), digest.encode(), "sha256").hex()


def find_visitor(kind: Visitor.Kind, name: str) -> Visitor | None:
    return Visitor.objects.filter(key=make_visitor_key(kind, name)).first()


def find_visitor_by_key(key: str) -> Visitor | None:
    """Return the published visitor with `key`. Its fields other than `learns` are deferred."""
    with connection.cursor() as cursor:
        cursor.execute(_VISITOR_SQL, [key])
        row = cursor.fetchone()
    return row and Visitor.from_db(connection.alias, ["id", "key", "learns"], row)


def ensure_visitor(kind: Visitor.Kind, name: str) -> Visitor:
    """Get or create the visitor identified by `kind` and `name`."""
    visitor, _ = Visitor.with_staged.get_or_create(key=make_visitor_key(kind, name), kind=kind)
    if visitor.batch_id:
        # Detach the visitor from its import, so that dropping the batch keeps the new history.
        visitor.batch = None
        visitor.save(update_fields=["batch"])
    return visitor


def ensure_account_visitor(user: User) -> Visitor:
    """Get or create the visitor that holds the history of `user`."""
    key = make_visitor_key(Visitor.Kind.ACCOUNT, str(user.pk))
    defaults = {"kind": Visitor.Kind.ACCOUNT, "user": user}
    return Visitor.with_staged.get_or_create(key=key, defaults=defaults)[0]


def clear_failed_sign_ins(user: User) -> None:
    """Delete the failed sign-ins of `user`, with their IP addresses. This lifts any lockout."""
    names = Q(username__iexact=user.username) | Q(username__iexact=user.email or user.username)
    AccessAttempt.objects.filter(names).delete()


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
