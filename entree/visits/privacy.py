"""A person's control over their history: transfer, opt-out, forgetting and erasure.

Stored models hold no row for any person, so deleting these rows leaves nothing else behind.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import batched

from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from entree.accounts.models import Erasure, User, Visitor
from entree.accounts.preferences import remove_tastes
from entree.accounts.services import clear_failed_sign_ins, make_visitor_key
from entree.common.db import MAX_QUERY_PARAMETERS, read_rows, truncate_wal
from entree.common.mail import discard_queued_mail
from entree.visits.models import Event, Order, Visit
from recommender.visit import Action


@transaction.atomic
def transfer_history(account: Visitor, browser: Visitor) -> None:
    """Move all that `browser` holds to `account`, whose learning setting does not change."""
    if not _lock_visitor(browser):
        return
    visits = Visit.with_staged.filter(visitor=browser)
    if not browser.learns:
        visits.update(trains=False)
    visits.update(visitor=account)
    Order.with_staged.filter(visitor=browser).update(visitor=account)
    browser.dish_recommendations.update(visitor=account)
    _transfer_enrollments(account, browser)
    already_saved = account.saved_places.values("restaurant")
    browser.saved_places.exclude(restaurant__in=already_saved).update(visitor=account)
    account.tastes.add(*browser.tastes.all())
    account.must_haves.add(*browser.must_haves.all())
    account.aliases.create(key=browser.key)
    browser.delete()


def set_learning(visitor: Visitor, *, enabled: bool) -> None:
    """Pause or resume learning. A visit that starts or goes on during a pause never trains."""
    visitor.learns = enabled
    Visitor.with_staged.filter(pk=visitor.pk).update(learns=enabled)


@transaction.atomic
def forget_tag(visitor: Visitor, tag_id: int) -> None:
    """Remove `tag_id` from the profile of `visitor`, until they ask for it again."""
    remove_tastes(visitor, [tag_id])
    _forget_events(visitor, Q(tag=tag_id))


def forget_restaurant(visitor: Visitor, restaurant_id: int) -> None:
    """Remove `restaurant_id` from the restaurants that the profile of `visitor` counts as liked."""
    _forget_events(visitor, Q(restaurant=restaurant_id, action__in=[Action.ENTRY, Action.CHOOSE]))


def forget_critique(visitor: Visitor, action: Action) -> None:
    """Reset the count of `action` in the profile of `visitor`."""
    _forget_events(visitor, Q(action=action))


@transaction.atomic
def erase_visitor(visitor: Visitor) -> None:
    """Delete `visitor` with their visits, preferences and marked dishes, and leave a tombstone.

    An ordering platform's orders are the restaurant's sales records, so they are only unlinked.
    """
    _record_erasure(visitor.key, timezone.now())
    for key, transferred_at in visitor.aliases.values_list("key", "transferred_at"):
        _record_erasure(key, transferred_at)
    _delete_visitor(visitor)


@transaction.atomic
def erase_history(visitor: Visitor) -> None:
    """Erase `visitor`, but keep an opt-out from learning."""
    erase_visitor(visitor)
    _restore_opt_out(visitor)


@transaction.atomic
def erase_account(user: User) -> None:
    """Delete `user` with their history and every copy of their address, and leave a tombstone."""
    for visitor in Visitor.with_staged.filter(user=user):
        erase_visitor(visitor)
    _record_erasure(_make_account_key(user.pk, user.date_joined), timezone.now())
    _delete_user(user)


def get_erasure_times(visitor_keys: Iterable[str]) -> dict[str, datetime]:
    """Return the time of the latest erasure for those of `visitor_keys` that have one."""
    times: dict[str, datetime] = {}
    for batch in batched(visitor_keys, MAX_QUERY_PARAMETERS, strict=False):
        times.update(Erasure.objects.filter(key__in=batch).values_list("key", "erased_at"))
    return times


def export_tombstones() -> list[dict[str, str]]:
    """Return every erasure as a JSON-serializable row for `apply_tombstones`."""
    rows = read_rows(Erasure.objects.all(), "key", "erased_at")
    return [{"key": key, "erased_at": erased_at.isoformat()} for _, key, erased_at in rows]


@transaction.atomic
def apply_tombstones(tombstones: Iterable[Mapping[str, str]]) -> int:
    """Store `tombstones`, repeat their erasures, and return the number of rows that matched."""
    times = {row["key"]: datetime.fromisoformat(row["erased_at"]) for row in tombstones}
    erased_count = 0
    for key, erased_at in times.items():
        _record_erasure(key, erased_at)
        for visitor in Visitor.with_staged.filter(key=key, created_at__lte=erased_at):
            _delete_visitor(visitor)
            _restore_opt_out(visitor)
            erased_count += 1
    for pk, date_joined in read_rows(User.objects.all(), "date_joined"):
        if _make_account_key(pk, date_joined) in times:
            for visitor in Visitor.with_staged.filter(user=pk):
                _delete_visitor(visitor)
            _delete_user(User.objects.get(pk=pk))
            erased_count += 1
    return erased_count


def _transfer_enrollments(account: Visitor, browser: Visitor) -> None:
    """Keep a diner in their variant when they sign in, unless `account` already has one."""
    experiment_ids = account.enrollments.values("experiment")
    browser.enrollments.exclude(experiment__in=experiment_ids).update(visitor=account)
    browser.enrollments.update(visitor=None, participant_code="")


def _forget_events(visitor: Visitor, condition: Q) -> None:
    events = Event.objects.filter(condition, visit__visitor=visitor, forgotten_at=None)
    events.update(forgotten_at=timezone.now())


def _make_account_key(user_id: int, date_joined: datetime) -> str:
    # A restore can reuse `user_id` for another person, but not with the same `date_joined`.
    return make_visitor_key(Visitor.Kind.ACCOUNT, f"{user_id}:{int(date_joined.timestamp())}")


def _record_erasure(key: str, erased_at: datetime) -> None:
    Erasure.objects.bulk_create([Erasure(key=key, erased_at=erased_at)], ignore_conflicts=True)
    Erasure.objects.filter(key=key, erased_at__lt=erased_at).update(erased_at=erased_at)


def _lock_visitor(visitor: Visitor) -> bool:
    """Block new references to `visitor` until commit. Return False if it is already deleted."""
    return bool(Visitor.with_staged.select_for_update().filter(pk=visitor.pk).values("pk"))


def _delete_visitor(visitor: Visitor) -> None:
    if not _lock_visitor(visitor):
        return
    visits = Visit.with_staged.filter(visitor=visitor)
    # The row locks keep a concurrent click from adding an event that the cascade would miss.
    list(visits.select_for_update().values("pk"))
    visits.delete()
    if visitor.kind != Visitor.Kind.CUSTOMER:
        Order.with_staged.filter(visitor=visitor, ref__startswith=Order.MARKED).delete()
    visitor.delete()
    transaction.on_commit(truncate_wal)


def _restore_opt_out(visitor: Visitor) -> None:
    if not visitor.learns:
        defaults = {"kind": visitor.kind, "user_id": visitor.user_id, "learns": False}
        Visitor.with_staged.get_or_create(key=visitor.key, defaults=defaults)


def _delete_user(user: User) -> None:
    clear_failed_sign_ins(user)
    discard_queued_mail(user.email)
    log_entries = LogEntry.objects.filter(content_type__model="user", object_id=str(user.pk))
    log_entries.update(object_repr=f"user {user.pk}")
    user.delete()
    transaction.on_commit(truncate_wal)
