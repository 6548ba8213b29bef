"""The one-time link that creates the first staff account."""

from django.contrib.auth.forms import BaseUserCreationForm
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from entree.accounts.models import User
from entree.operations.models import Secret

_SECRET_NAME = "first staff"


class FirstStaffForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username"]


def get_first_staff_path() -> str | None:
    """Return the link, which is the same on every server, or None once staff exist."""
    if User.objects.filter(is_staff=True).exists():
        Secret.objects.filter(name=_SECRET_NAME).delete()
        return None
    seed, _ = Secret.objects.get_or_create(name=_SECRET_NAME)
    return reverse("first_staff", args=[_compute_token(seed)])


def is_valid_token(token: str) -> bool:
    seed = Secret.objects.filter(name=_SECRET_NAME).first()
    if seed is None or User.objects.filter(is_staff=True).exists():
        return False
    return constant_time_compare(token, _compute_token(seed))


def create_first_staff(form: FirstStaffForm) -> User | None:
    """Return the new user, or None if a concurrent request used the link first."""
    user = form.save(commit=False)  # hashes the password, which is too slow for a transaction
    user.is_staff = user.is_superuser = True
    with transaction.atomic():
        deleted_count, _ = Secret.objects.filter(name=_SECRET_NAME).delete()
        if deleted_count:
            user.save()
    return user if deleted_count else None


def _compute_token(seed: Secret) -> str:
    return salted_hmac(_SECRET_NAME, seed.value, algorithm="sha1").hexdigest()
