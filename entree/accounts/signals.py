from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from entree.accounts.models import User
from entree.accounts.services import clear_failed_sign_ins


@receiver(post_save, sender=User)
def _lift_lockout(instance: User, **kwargs: Any) -> None:
    """Lift a lockout when the password is set, by a reset link, the admin or `changepassword`."""
    # `set_password` keeps the raw password in `_password` until `save` returns.
    if getattr(instance, "_password", None) is not None:
        clear_failed_sign_ins(instance)
