"""Operations that read and write one restaurant and its menu."""

from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from ninja import Path, Query, Router

from entree.accounts.models import ApiKey
from entree.api.auth import ApiKeyAuth
from entree.api.schemas.catalogue import PageQuery
from entree.api.schemas.common import ERROR_RESPONSES, Name
from entree.api.schemas.dishes import EXAMPLE_RESTAURANT
from entree.api.schemas.restaurants import (
    AvailabilityRequest,
    MenuPage,
    MenuRequest,
    MenuUpsertResponse,
    RestaurantDetail,
    RestaurantRequest,
    UpsertResponse,
)
from entree.api.serializers import serialize_dish, serialize_restaurant
from entree.catalogue.selectors import get_restaurant
from entree.dining.menu.cache import get_menu_ranker, load_menu_version
from entree.imports import upserts
from entree.imports.report import ImportReport, RowOutcome

router = Router(tags=["catalogue"])
_auth = ApiKeyAuth(ApiKey.Scope.CATALOGUE)
_OUTCOMES = (RowOutcome.CREATED, RowOutcome.CHANGED, RowOutcome.UNCHANGED)
_WARNINGS = (RowOutcome.KEPT, RowOutcome.WARNED, RowOutcome.SKIPPED, RowOutcome.COMBINED)

RestaurantId = Annotated[Name, Path(example=EXAMPLE_RESTAURANT)]
OwnRestaurantId = Annotated[Name, Path(example="port-alder:r-17")]


@router.get("/restaurants/{restaurant}", response={200: RestaurantDetail, **ERROR_RESPONSES})
def read_restaurant(request: HttpRequest, restaurant: RestaurantId) -> dict[str, Any]:
    """One restaurant, also by a former id. A hidden one is not found."""
    return serialize_restaurant(get_restaurant(restaurant))


@router.put(
    "/restaurants/{restaurant}", auth=_auth, response={200: UpsertResponse, **ERROR_RESPONSES}
)
def upsert_restaurant(
    request: HttpRequest, restaurant: OwnRestaurantId, body: RestaurantRequest
) -> dict[str, Any]:
    """Create or update `{city}:{your own id}` in an existing city."""
    report = upserts.upsert_restaurant(restaurant, body.model_dump(exclude_unset=True))
    outcome = next(entry.outcome for entry in report.entries if entry.outcome in _OUTCOMES)
    return {"id": restaurant, "outcome": outcome.value, "warnings": _list_warnings(report)}


@router.get("/restaurants/{restaurant}/menu", response={200: MenuPage, **ERROR_RESPONSES})
def read_menu(
    request: HttpRequest, restaurant: RestaurantId, page: Query[PageQuery]
) -> dict[str, Any]:
    """The whole menu in its own order, with the dishes that are unavailable."""
    dishes = get_menu_ranker(load_menu_version(restaurant)).menu.dishes
    return page.build_page(dishes, lambda d: serialize_dish(d) | {"available": d.is_available})


@router.put(
    "/restaurants/{restaurant}/menu",
    auth=_auth,
    response={200: MenuUpsertResponse, **ERROR_RESPONSES},
)
def replace_menu(
    request: HttpRequest, restaurant: OwnRestaurantId, body: MenuRequest
) -> dict[str, Any]:
    """Send the whole menu. A dish is identified by its name; one left out becomes unavailable."""
    dishes = [{"dish": dish.name} | dish.model_dump(exclude={"name"}) for dish in body.dishes]
    report = upserts.replace_menu(restaurant, dishes)
    counts = report.count_outcomes()
    return {outcome.value: counts[outcome] for outcome in _OUTCOMES} | {
        "withdrawn": counts[RowOutcome.GONE],
        "warnings": _list_warnings(report),
    }


@router.patch(
    "/restaurants/{restaurant}/menu/{path:dish}",
    auth=_auth,
    response={204: None, **ERROR_RESPONSES},
)
def set_dish_availability(
    request: HttpRequest,
    restaurant: OwnRestaurantId,
    dish: Annotated[Name, Path(example="Fish pie")],
    body: AvailabilityRequest,
) -> HttpResponse:
    """Mark a dish as sold out, or as available again. It takes effect at once."""
    upserts.set_dish_availability(restaurant, dish, available=body.available)
    return HttpResponse(status=204)


def _list_warnings(report: ImportReport) -> list[str]:
    entries = (entry for entry in report.entries if entry.outcome in _WARNINGS)
    return [f"{entry.name}: {entry.detail}" for entry in entries]
