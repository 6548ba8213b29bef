"""The full menu, with its search and similar dishes, and the “I had this” form."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from entree.accounts.models import Visitor
from entree.common.exceptions import ApplicationError
from entree.dining.menu.presenters import MenuPresenter
from entree.dining.menu.services import mark_dish
from entree.dining.views.shortcuts import handle_application_errors, resolve_restaurant
from entree.dining.visitors import get_current_visitor, require_visitor
from entree.visits.orders.marks import remove_mark

MAX_SEARCH_LENGTH = 100
MAX_IDS_PER_FIELD = 50
MAX_ID_DIGITS = 18  # fits a signed 64-bit column
MAX_URL_LENGTH = 2000


@never_cache
@require_safe
@handle_application_errors
def show_menu(request: HttpRequest, city: str, ref: str) -> HttpResponse:
    restaurant = resolve_restaurant(request, city, ref)
    must_have_ids = _parse_ids(request.GET.getlist("must"))
    menu = MenuPresenter(restaurant, get_current_visitor(request), must_have_ids)
    search_text = request.GET.get("q", "").replace("\0", "").strip()[:MAX_SEARCH_LENGTH]
    context = {"menu": menu, "city": restaurant.city, "search_text": search_text}
    entry = menu.find_entry(_parse_id(request.GET.get("like", "")))
    if search_text:
        context["results"] = menu.search_dishes(search_text)
    elif entry and entry.dish.is_available:
        context |= {"selected_entry": entry, "results": menu.list_similar_dishes(entry)}
    else:
        context |= menu.build_page_context(request.GET.get("page"))
    return render(request, "dining/menu/page.html", context)


@require_visitor
@handle_application_errors
def update_mark(request: HttpRequest, visitor: Visitor, city: str, ref: str) -> HttpResponse:
    """Handle `had=DISH` or `undo=DISH:ORDER`. Each names a target state, so it is idempotent."""
    restaurant, form = resolve_restaurant(request, city, ref), request.POST
    shown_ids = _parse_ids(form.getlist("shown"))
    menu = MenuPresenter(restaurant, visitor, _parse_ids(form.getlist("must")), shown_ids)
    match _parse_ids([form.get("had", "")]), _parse_ids(form.get("undo", "").split(":")):
        case [dish_id], []:
            mark_dish(visitor, restaurant, dish_id, menu.visit_diet_ids, shown_ids)
        case [], [dish_id, order_id]:
            remove_mark(visitor, order_id, dish_id)
        case _:
            raise ApplicationError(_("Choose a dish from the menu."))
    if "HX-Request" in request.headers:
        context = {"menu": menu, "entry": menu.find_entry(dish_id), "has_extras": bool(shown_ids)}
        return render(request, "dining/menu/parts.html#mark-response", context)
    back_url = form.get("back", "")
    return redirect(f"{back_url if _is_local_url(back_url) else menu.full_menu_url}#dish-{dish_id}")


def _is_local_url(url: str) -> bool:
    is_path = url.startswith("/") and url.isprintable() and len(url) <= MAX_URL_LENGTH
    return is_path and url_has_allowed_host_and_scheme(url, allowed_hosts=None)


def _parse_id(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= MAX_ID_DIGITS else None


def _parse_ids(texts: Iterable[str]) -> list[int]:
    """Return the valid ids among `texts`, and ignore the rest."""
    return list(filter(None, map(_parse_id, texts)))[:MAX_IDS_PER_FIELD]
