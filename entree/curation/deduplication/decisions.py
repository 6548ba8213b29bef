"""Accepting or dismissing a proposal."""

from collections.abc import Collection
from typing import Any

from entree.catalogue.vocabulary import Vocabulary
from entree.common.exceptions import ApplicationError
from entree.common.progress import show_progress
from entree.common.text import normalize_name
from entree.curation.deduplication.subjects import SUBJECTS, DeduplicationSubject
from entree.curation.merging.journal import format_names
from entree.curation.merging.vocabulary import group_tags
from entree.curation.models import Proposal


def accept_merge(proposal: Proposal, name: str, selected_ids: Collection[int]) -> tuple[Any, str]:
    """Merge the members in `selected_ids` under `name`. Return the kept row and a message."""
    subject, members = SUBJECTS[proposal.subject], _get_selected_members(proposal, selected_ids)
    name_owner = subject.find_row(name)
    kept = name_owner or members[0]
    duplicates = [member for member in members if member != kept]
    message = f"Merged {format_names(duplicates)} into" if duplicates else f"Respelt “{kept}” as"
    if duplicates:
        subject.merge_rows(kept, duplicates)
    if kept.name != name and (name_owner is None or kept.key == normalize_name(name)):
        kept.name = name
        kept.save(update_fields=["name", "key"])
    # Remember that each unselected member differs from the kept row.
    Proposal.objects.bulk_create(
        Proposal(
            subject=subject.key,
            kind=proposal.kind,
            name=name,
            members=[kept.pk, pk],
            dismissed=True,
        )
        for pk in proposal.members
        if pk not in selected_ids and pk != kept.pk
    )
    proposal.delete()
    return kept, f"{message} “{kept}”."


def accept_group(proposal: Proposal, name: str, selected_ids: Collection[int]) -> tuple[Any, str]:
    """Add the tag `name` wherever a member in `selected_ids` is used. Return it and a message."""
    members = _get_selected_members(proposal, selected_ids)
    broader = SUBJECTS[proposal.subject].find_row(name)
    if broader is None:
        broader = Vocabulary.load().infer_tag(name).tag
        broader.save()
    group_tags(broader, members)
    dismiss_proposal(proposal)  # its members still exist, and would be proposed again
    names = format_names([tag for tag in members if tag != broader] or members)
    return broader, f"Whatever is tagged {names} is now also “{broader}”."


def dismiss_proposal(proposal: Proposal) -> None:
    Proposal.objects.filter(pk=proposal.pk).update(dismissed=True)


def accept_spellings(subject: DeduplicationSubject) -> int:
    """Accept every open spelling proposal of `subject`, and return their number."""
    proposals = Proposal.objects.filter(
        subject=subject.key, kind=Proposal.Kind.SPELLING, dismissed=False
    )
    accepted_count = 0
    for proposal in show_progress(list(proposals), desc="Respelling", unit="name", leave=False):
        if subject.model.objects.filter(pk=proposal.members[0]).exists():
            accept_merge(proposal, proposal.name, proposal.members)
            accepted_count += 1
    return accepted_count


def _get_selected_members(proposal: Proposal, selected_ids: Collection[int]) -> list[Any]:
    rows = SUBJECTS[proposal.subject].model.objects.in_bulk(proposal.members)
    members = [rows[pk] for pk in proposal.members if pk in rows and pk in selected_ids]
    if not members:
        raise ApplicationError("Tick at least one name.")
    return members
