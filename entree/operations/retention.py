"""Deletion and anonymization of expired data, in short transactions."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from entree.accounts.confirmation import get_expired_sign_ups
from entree.accounts.models import StoredRedirect, Visitor
from entree.common.db import delete_in_batches, read_batches, yield_to_writers
from entree.dining.middleware import REPLAY_WINDOW
from entree.experiments.models import Enrollment
from entree.visits.models import DishRecommendation, FailedSearch, Order, Visit

TASK_TTL = timedelta(days=7)
FAILED_SEARCH_TTL = timedelta(days=400)
SAFETY_BACKUP_TTL = timedelta(days=7)
_BATCH_SIZE = 300
# The lookups of a visitor with no history, no saved place, no preference and no opt-out.
_EMPTY_VISITOR = {
    **dict.fromkeys(("visits", "orders", "enrollments", "dish_recommendations")),
    **dict.fromkeys(("saved_places", "tastes", "must_haves")),
    "learns": True,
}


def delete_expired_data() -> None:
    now = timezone.now()
    # The cap keeps the date in range.
    days = min(settings.ENTREE_ANONYMISE_AFTER_DAYS, 36_500)
    before = now - timedelta(days=days)
    unlink_anonymous_history(before)
    delete_recommendation_log(before)
    clear_participant_codes(before)
    delete_in_batches(Session.objects.filter(expire_date__lt=now))
    delete_in_batches(
        AccessAttempt.objects.filter(attempt_time__lt=now - settings.AXES_COOLOFF_TIME)
    )
    delete_in_batches(FailedSearch.objects.filter(day__lt=now - FAILED_SEARCH_TTL))
    delete_in_batches(DBTaskResult.objects.finished().filter(started_at__lt=now - TASK_TTL))
    delete_in_batches(StoredRedirect.objects.filter(created_at__lt=now - REPLAY_WINDOW))
    delete_in_batches(get_expired_sign_ups())
    delete_safety_backups(before=now - SAFETY_BACKUP_TTL)


def delete_recommendation_log(before: datetime) -> None:
    """Delete the dishes logged before `before`, and the customers known only from them."""
    delete_in_batches(DishRecommendation.objects.filter(created_at__lt=before))
    customers = Visitor.objects.filter(kind=Visitor.Kind.CUSTOMER, created_at__lt=before)
    delete_in_batches(customers.filter(**_EMPTY_VISITOR))


def clear_participant_codes(before: datetime) -> None:
    enrollments = Enrollment.objects.filter(created_at__lt=before).exclude(participant_code="")
    for batch in read_batches(enrollments, batch_size=_BATCH_SIZE):
        enrollments.filter(pk__in=[pk for (pk,) in batch]).update(participant_code="")


def delete_safety_backups(before: datetime) -> None:
    """Delete the data that restores replaced, which includes personal data and the secret key."""
    for path in settings.ENTREE_HOME.glob("before-restore-*"):
        if path.stat().st_mtime < before.timestamp():
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def unlink_anonymous_history(before: datetime) -> None:
    """Unlink browsers from their visits and orders older than `before`, which still train."""
    browsers = Visitor.objects.filter(kind=Visitor.Kind.BROWSER, user=None, created_at__lt=before)
    for batch in read_batches(browsers, batch_size=_BATCH_SIZE):
        visitor_ids = [pk for (pk,) in batch]
        visits = Visit.objects.filter(visitor__in=visitor_ids, started_at__lt=before)
        with transaction.atomic():
            visits.filter(visitor__learns=False).update(trains=False)  # the opt-out must last
            visits.exclude(channel=Visit.Channel.LOG).update(visitor=None, profile={})
            orders = Order.objects.filter(visitor__in=visitor_ids, placed_at__lt=before)
            orders.filter(visitor__learns=False).delete()  # without a visitor, they would train
            orders.update(visitor=None)
            enrollments = Enrollment.objects.filter(visitor__in=visitor_ids, created_at__lt=before)
            enrollments.update(visitor=None)
            browsers.filter(pk__in=visitor_ids, **_EMPTY_VISITOR).delete()
        yield_to_writers()
