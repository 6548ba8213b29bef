from typing import Any

from django.contrib.admin.models import LogEntry
from django.contrib.auth.hashers import make_password
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from entree.accounts.models import User
from entree.curation.models import StaleDay
from entree.visits.models import Visit

# The username validator rejects spaces, so no real account can have this name.
DELETED_USERNAME = "A deleted user"


@receiver(post_delete, sender=Visit)
def invalidate_visit_day(instance: Visit, **_: Any) -> None:
    StaleDay.objects.create(day=instance.started_at.date())


@receiver(pre_delete, sender=User)
def reassign_log_entries(instance: User, **_: Any) -> None:
    """Keep the admin's history, which would be deleted with its author, without their name."""
    authored_entries = LogEntry.objects.filter(user=instance)
    if authored_entries.exists():
        placeholder, _created = User.objects.get_or_create(
            username=DELETED_USERNAME,
            defaults={"is_active": False, "password": make_password(None)},
        )
        authored_entries.update(user=placeholder)
