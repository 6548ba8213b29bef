"""The admin page that lists proposals and takes decisions."""

from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django_tasks_db.models import DBTaskResult

from entree.common.exceptions import ApplicationError
from entree.common.tasks import enqueue_once
from entree.curation.admin.base import report_errors_as_messages
from entree.curation.background import has_many_references, run_action
from entree.curation.deduplication.decisions import dismiss_proposal
from entree.curation.deduplication.subjects import TAGS, DeduplicationSubject
from entree.curation.edit_tasks import accept_proposal
from entree.curation.models import Proposal
from entree.curation.tasks import JOBS, get_last_run, run_deduplication

_PAGE_SIZE = 24


class DecisionForm(forms.Form):
    proposal = forms.IntegerField(min_value=0, max_value=2**63 - 1)
    decision = forms.ChoiceField(choices=[(name, name) for name in ("merge", "group", "dismiss")])
    name = forms.CharField(max_length=120, required=False)


def review_proposals(request: HttpRequest, subject: DeduplicationSubject) -> HttpResponse:
    if not request.user.has_perms(subject.permissions):
        raise PermissionDenied
    if request.method != "POST":
        context = admin.site.each_context(request) | _get_context(request, subject)
        return TemplateResponse(request, "admin/curation/proposals.html", context)
    if (job := request.POST.get("job")) in JOBS:
        enqueue_once(run_deduplication, subject.key.value, job)
    else:
        with report_errors_as_messages(request):
            _apply_decision(request, subject)
    return redirect(request.get_full_path())


def _apply_decision(request: HttpRequest, subject: DeduplicationSubject) -> None:
    form = DecisionForm(request.POST)
    if not form.is_valid():
        raise ApplicationError("Give a name of up to 120 characters.")
    name, decision = " ".join(form.cleaned_data["name"].split()), form.cleaned_data["decision"]
    proposal = _get_open_proposals(subject).filter(pk=form.cleaned_data["proposal"]).first()
    if proposal is None:
        raise ApplicationError("That proposal has already been decided or replaced.")
    if decision == "dismiss":
        dismiss_proposal(proposal)
        messages.success(request, f"“{proposal.name}” will not be proposed like that again.")
        return
    selected_ids = [pk for pk in proposal.members if str(pk) in request.POST.getlist("members")]
    name, is_group = name or proposal.name, decision == "group" and subject is TAGS
    arguments = (proposal.pk, is_group, name, selected_ids, request.user.pk)
    is_long = bool(selected_ids) and has_many_references(subject.model, selected_ids)
    run_action(request, f"Tidying “{name}”", accept_proposal, *arguments, is_long=is_long)


def _get_context(request: HttpRequest, subject: DeduplicationSubject) -> dict[str, Any]:
    names = dict(subject.model.objects.values_list("pk", "name"))
    proposals = [p for p in _get_open_proposals(subject) if _is_applicable(p, names)]
    counts = Counter(proposal.kind for proposal in proposals)
    filtered = [proposal for proposal in proposals if str(proposal.kind) == request.GET.get("kind")]
    page = Paginator(filtered or proposals, _PAGE_SIZE).get_page(request.GET.get("page"))
    return {
        "title": f"Tidy {subject.key.label.lower()}",
        "cards": _build_cards(subject, page, names),
        "page": page,
        "spelling_count": counts[Proposal.Kind.SPELLING],
        "kinds": [(kind, counts[kind]) for kind in Proposal.Kind if counts[kind]],
        "can_group": subject is TAGS,
        "can_embed": find_spec("fastembed") is not None,
        "run": get_last_run(subject),
    }


def _is_applicable(proposal: Proposal, names: dict[int, str]) -> bool:
    """Return whether accepting `proposal` would change anything, given the current `names`."""
    member_names = [names[pk] for pk in proposal.members if pk in names]
    is_intact = len(member_names) == len(proposal.members)
    return len(member_names) > 1 or (is_intact and member_names != [proposal.name])


def _build_cards(
    subject: DeduplicationSubject, proposals: Iterable[Proposal], names: dict[int, str]
) -> list[tuple[Proposal, list[tuple[int, str, int]]]]:
    """Pair each of `proposals` with its members' `(id, name, use_count)`."""
    use_counts = subject.count_uses({pk for proposal in proposals for pk in proposal.members})
    return [
        (proposal, [(pk, names[pk], use_counts[pk]) for pk in proposal.members if pk in names])
        for proposal in proposals
    ]


def _get_open_proposals(subject: DeduplicationSubject) -> QuerySet[Proposal]:
    """Omit those that the worker is about to accept."""
    tasks = DBTaskResult.objects.filter(task_path=accept_proposal.module_path, finished_at=None)
    accepted_ids = [call["args"][0] for call in tasks.values_list("args_kwargs", flat=True)]
    return Proposal.objects.filter(subject=subject.key, dismissed=False).exclude(
        pk__in=accepted_ids
    )
