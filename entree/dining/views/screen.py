"""A visit's screens. Each has its own URL, so that Back, reloads and second tabs work."""

from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from entree.common.exceptions import ApplicationError, NotFoundError
from entree.dining.presenters.cards import get_visible_restaurants
from entree.dining.presenters.options import get_city_options
from entree.dining.presenters.screens import build_screen_context, get_screen_url
from entree.dining.services import ScreenPresenter, StepInput, get_screen, take_step
from entree.dining.services.queries import EMPTY_QUERY_MESSAGE
from entree.dining.views.errors import render_error_page
from entree.dining.views.restaurant import render_restaurant
from entree.dining.views.shortcuts import parse_posted_position
from entree.dining.views.study import find_questionnaire_page
from entree.dining.visitors import get_visitor_key
from entree.visits.models import Event, Visit
from recommender.visit import Action

_SELECT_ACTIONS = (Action.CUISINE, Action.PRICE, Action.TAG)


@sensitive_post_parameters("near")
@require_http_methods(["GET", "HEAD", "POST"])
def handle_screen(request: HttpRequest, token: str, number: int | None = None) -> HttpResponse:
    """Take the step in the POST field `do`, or else show screen `number` (default: the latest).

    A POST without `do` stores nothing; it exists to carry a position. The query parameter `on`
    is the public id of the result to show as the large card.
    """
    selected_id, visitor_key = request.GET.get("on", ""), get_visitor_key(request)
    try:
        if "do" in request.POST and not selected_id:
            step = _parse_step(request)
            screen = take_step(token, step, visitor_key)
            if step.action is Action.UNDO:
                selected_id = _get_undone_restaurant_id(screen)
        else:
            screen = get_screen(token, number, parse_posted_position(request), visitor_key)
        response = build_screen_response(request, screen, selected_id)
    except NotFoundError:
        response = _build_not_found_response(request, token, number)
    except ApplicationError as error:
        back_url = reverse("visit", args=[token])
        response = render_error_page(error.status, _("That did not work"), str(error), back_url)
    response["Cache-Control"] = "no-store"
    return response


def _parse_step(request: HttpRequest) -> StepInput:
    """`do` is "action:value", or "action" with the value in the field named after the action."""
    data = request.POST
    name, _separator, value = data["do"].partition(":")
    try:
        action, after = Action(name), int(data.get("after", ""))
    except ValueError as error:
        raise ApplicationError(_("That is not one of the screen's buttons.")) from error
    value = value or data.get(name, "")
    if action in _SELECT_ACTIONS and not value:
        raise ApplicationError(_("Pick one from the list first."))
    if action is Action.QUERY and not value.strip():
        raise ApplicationError(_(EMPTY_QUERY_MESSAGE))
    position = parse_posted_position(request)
    return StepInput(action, data.get("restaurant"), value, after=after, near=position)


def _get_undone_restaurant_id(screen: ScreenPresenter) -> str:
    """Return the public id of the large card on which the step that `screen` undoes was taken."""
    event = screen.state.events[screen.number]
    if event.action != Action.UNDO or event.after is None:
        return ""
    undone_event = screen.state.get_active_events(event.after)[-1]
    listing = screen.recommender.snapshot.listings.get(undone_event.restaurant_id or 0)
    return listing.public_id if listing else ""


def build_screen_response(
    request: HttpRequest, screen: ScreenPresenter, selected_id: str
) -> HttpResponse:
    """Return the page of `screen`, its partial for htmx, or a redirect to its URL."""
    url = get_screen_url(screen, selected_id)
    if "do" in request.POST:
        url = find_questionnaire_page(screen) or url
    if request.method == "POST" and "HTTP_HX_REQUEST" in request.META:
        if screen.ended:
            return HttpResponse(headers={"HX-Redirect": url})
        # A duplicate history entry would make Back appear to do nothing.
        is_current = request.META.get("HTTP_HX_CURRENT_URL", "").endswith(url)
        html = render_to_string(
            "dining/screen/turn.html", build_screen_context(screen, selected_id)
        )
        return HttpResponse(html, headers={"HX-Push-Url": "false" if is_current else url})
    if request.method == "POST" or request.path != urlsplit(url).path:
        return redirect(url)
    if screen.chosen_id:
        if restaurants := get_visible_restaurants([screen.chosen_id]):
            return render_restaurant(request, restaurants[0], screen)
        city_url = screen.city.get_absolute_url()
        return render_error_page(404, _("That place is gone"), screen.notice or "", city_url)
    context = build_screen_context(screen, selected_id) | {
        "options": get_city_options(screen.recommender.snapshot),
        "visit_url": reverse("visit", args=[screen.token])
        if screen.token
        else get_screen_url(screen),
        "visit_id": screen.state.pk,
    }
    return render(request, "dining/screen/page.html", context)


def _build_not_found_response(request: HttpRequest, token: str, number: int | None) -> HttpResponse:
    """Redirect a shared URL of a choice to the restaurant. Other screens are private."""
    if request.method != "POST" and number is not None:
        choices = Event.objects.filter(
            visit__token=token,
            visit__channel=Visit.Channel.SITE,
            number=number,
            action=Action.CHOOSE,
        )
        if restaurants := get_visible_restaurants(choices.values_list("restaurant", flat=True)):
            return redirect(restaurants[0])
    advice = _("A visit opens only in the browser or account that began it, and not once erased.")
    return render_error_page(404, _("We cannot find that visit"), advice)
