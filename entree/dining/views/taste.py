"""The page “My taste”: what has been learned about a diner, and their control over it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from entree.accounts.models import Visitor
from entree.accounts.preferences import remove_must_haves
from entree.accounts.services import ensure_account_visitor
from entree.common.exceptions import ApplicationError
from entree.dining.presenters.taste import build_taste_context
from entree.dining.views.shortcuts import handle_application_errors
from entree.dining.visitors import get_current_visitor, require_visitor, sanitize_redirect_url
from entree.visits import privacy
from entree.visits.export import export_visitor
from entree.visits.orders.marks import remove_mark
from recommender.axes import CRITIQUES
from recommender.visit import Action

_MAX_ID = 2**63 - 1


class RemovalForm(forms.Form):
    """Names one stored preference. A button sets exactly one of the fields."""

    must = forms.IntegerField(required=False, min_value=1, max_value=_MAX_ID)
    taste = forms.IntegerField(required=False, min_value=1, max_value=_MAX_ID)
    liked = forms.IntegerField(required=False, min_value=1, max_value=_MAX_ID)
    habit = forms.ChoiceField(required=False, choices=[(action, action) for action in CRITIQUES])
    mark = forms.RegexField(r"^[0-9]{1,18}:[0-9]{1,18}$", required=False)  # order id, dish id


@never_cache
@require_safe
def show_taste(request: HttpRequest) -> HttpResponse:
    visitor = get_current_visitor(request)
    context = build_taste_context(visitor) if visitor else {}
    return render(request, "dining/me/taste.html", {"visitor": visitor, **context})


@require_visitor
@handle_application_errors
def remove_preference(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    """Remove the must-have, taste, liked restaurant, habit or marked dish that the form names."""
    form = RemovalForm(request.POST)
    match form.cleaned_data if form.is_valid() else {}:
        case {"must": int(tag_id)}:
            remove_must_haves(visitor, [tag_id])
        case {"taste": int(tag_id)}:
            privacy.forget_tag(visitor, tag_id)
        case {"liked": int(restaurant_id)}:
            privacy.forget_restaurant(visitor, restaurant_id)
        case {"habit": action} if action:
            privacy.forget_critique(visitor, Action(action))
        case {"mark": mark} if mark:
            remove_mark(visitor, *map(int, mark.split(":")))
        case _:
            raise ApplicationError(_("Choose something to remove."))
    return redirect(sanitize_redirect_url(request, request.POST.get("next"), reverse("taste")))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def download_data(request: HttpRequest) -> HttpResponse:
    """Send the visitor's data as a file. The page uses POST, which checks whose page it was."""
    user = request.user
    visitor = (
        ensure_account_visitor(user) if user.is_authenticated else get_current_visitor(request)
    )
    if visitor is None:
        messages.info(request, _("Nothing is stored for this browser, so there is no download."))
        return redirect("taste")
    return JsonResponse(
        export_visitor(visitor),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": 'attachment; filename="my-taste.json"'},
    )


@require_POST
def erase_data(request: HttpRequest) -> HttpResponse:
    visitor = get_current_visitor(request)
    if visitor is None:
        messages.info(request, _("Nothing was stored, so there was nothing to erase."))
        return redirect("taste")
    privacy.erase_history(visitor)
    sentences = [_("Your visits, tastes, must-haves, saved places and marked dishes are erased.")]
    if not visitor.learns:
        sentences.append(_("We still remember that learning is off."))
    if request.user.is_authenticated:
        sentences.append(_("Your account remains, with its address and password."))
    messages.success(request, " ".join(sentences))
    return redirect("taste")


@require_visitor
@handle_application_errors
def update_learning(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    state = request.POST.get("learning")
    if state not in ("on", "off"):
        raise ApplicationError(_("Learning can be on or off."))
    privacy.set_learning(visitor, enabled=state == "on")
    messages.success(request, _("Learning is on.") if state == "on" else _("Learning is off."))
    return redirect("taste")
