"""The endpoints for dish suggestions, orders and customers."""

import json
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Path, Query, Router

from entree.accounts.models import ApiKey, Visitor
from entree.accounts.services import ensure_visitor, find_visitor, find_visitor_by_key
from entree.api.auth import OPTIONAL_API_KEY, ApiKeyAuth, require_api_key
from entree.api.schemas.common import ERROR_RESPONSES, Key
from entree.api.schemas.dishes import (
    EXAMPLE_RESTAURANT,
    DishListResponse,
    DishParameters,
    OrderBatchRequest,
    OrderBatchResponse,
)
from entree.api.serializers import serialize_dish, serialize_variant
from entree.catalogue.selectors import get_restaurant
from entree.catalogue.vocabulary import find_tag
from entree.common.exceptions import ApplicationError, NotFoundError
from entree.common.text import normalize_name
from entree.dining.menu.cache import get_menu_ranker, load_menu_version
from entree.dining.menu.sentences import format_dish_reasons
from entree.dining.menu.services import (
    OrderInput,
    build_dish_query,
    find_dish_by_name,
    make_customer_key,
    record_orders,
)
from entree.dining.menu.variants import DishPolicy, choose_dish_policy
from entree.visits.orders import services as order_services
from entree.visits.privacy import erase_visitor
from entree.visits.recommendations import log_dish_recommendation
from recommender.dishes.data import Menu, MenuItem
from recommender.dishes.ranking import DishQuery, DishSuggestion

router = Router(tags=["dishes"])


@router.get(
    "/restaurants/{restaurant}/dishes",
    response={200: DishListResponse, **ERROR_RESPONSES},
    openapi_extra=OPTIONAL_API_KEY,
)
def suggest_dishes(
    request: HttpRequest,
    restaurant: Annotated[str, Path(example=EXAMPLE_RESTAURANT)],
    parameters: Query[DishParameters],
) -> HttpResponse:
    """Suggest five dishes, none from the basket. An unknown customer is treated as a new one."""
    if parameters.customer:
        require_api_key(request)
    version, customer_key = load_menu_version(restaurant), make_customer_key(parameters.customer)
    visitor = find_visitor_by_key(customer_key) if customer_key else None
    query = _build_query(get_menu_ranker(version).menu, parameters, visitor)
    is_new_customer = bool(customer_key and not visitor)
    # One commit then stores the customer, their enrollment and the log, or none of them.
    with transaction.atomic() if is_new_customer else nullcontext():
        if is_new_customer:
            visitor = ensure_visitor(Visitor.Kind.CUSTOMER, parameters.customer)
        policy = choose_dish_policy(version, visitor)
        suggestions = _select_suggestions(policy, query, parameters)
        keys = [suggestion.dish.key for suggestion in suggestions]
        token = log_dish_recommendation(version.restaurant_id, keys, visitor, policy.enrollment_id)
    reply = {
        "results": list(map(_serialize_suggestion, suggestions)),
        "recommendation_id": token,
        "experiment": serialize_variant(policy.variant),
    }
    # Validating the response against its schema would take as long as the ranking.
    body = json.dumps(reply)
    return HttpResponse(body, content_type="application/json")


@router.post(
    "/orders",
    auth=ApiKeyAuth(ApiKey.Scope.ORDERS),
    response={200: OrderBatchResponse, **ERROR_RESPONSES},
    exclude_defaults=True,
)
def report_orders(request: HttpRequest, body: OrderBatchRequest) -> dict[str, int]:
    """Store all of these orders or none. Sending an order again changes nothing."""
    inputs = [
        OrderInput(
            ref=order.order,
            restaurant_public_id=order.restaurant,
            placed_at=order.time or timezone.now(),
            customer=order.customer,
            lines=[(dish.name, dish.quantity) for dish in order.dishes],
            suggested_names=order.suggested or (),
            total=None if order.total is None else Decimal(f"{order.total:.2f}"),
            recommendation_id=order.recommendation_id,
        )
        for order in body.orders
    ]
    return record_orders(inputs)._asdict()


@router.delete(
    "/restaurants/{restaurant}/orders/{path:order}",
    auth=ApiKeyAuth(ApiKey.Scope.ORDERS),
    response={204: None, **ERROR_RESPONSES},
)
def cancel_order(
    request: HttpRequest,
    restaurant: Annotated[str, Path(example=EXAMPLE_RESTAURANT)],
    order: Annotated[Key, Path(example="A-1042")],
) -> HttpResponse:
    """Cancel an order, so that it neither trains nor counts. Sending it again changes nothing."""
    order_services.cancel_order(get_restaurant(restaurant, include_hidden=True), order.strip())
    return HttpResponse(status=204)


@router.delete(
    "/customers/{path:customer}",
    auth=ApiKeyAuth(ApiKey.Scope.CUSTOMERS),
    response={204: None, **ERROR_RESPONSES},
)
def erase_customer(
    request: HttpRequest, customer: Annotated[Key, Path(example="c17")]
) -> HttpResponse:
    """Erase a customer at once and anonymize their orders. An unknown customer is not an error."""
    if visitor := find_visitor(Visitor.Kind.CUSTOMER, customer):
        erase_visitor(visitor)
    return HttpResponse(status=204)


def _select_suggestions(
    policy: DishPolicy, query: DishQuery, parameters: DishParameters
) -> list[DishSuggestion]:
    ranking, count, only_untried = policy.rank_dishes(query), parameters.count, parameters.untried
    if parameters.like:
        dish = _get_dish(policy.ranker.menu, parameters.like)
        return ranking.suggest_similar_dishes(dish, count, only_untried=only_untried)
    is_shown = policy.suggests_dishes or query.search_text
    return ranking.suggest_dishes(count, only_untried=only_untried) if is_shown else []


def _get_dish(menu: Menu, name: str) -> MenuItem:
    if dish := find_dish_by_name(menu, name):
        return dish
    raise NotFoundError(f"There is no “{name}” on this menu.")


def _build_query(menu: Menu, parameters: DishParameters, visitor: Visitor | None) -> DishQuery:
    """Raise `ApplicationError` for invalid `parameters`, before anything is stored."""

    def find_dish_ids(names: list[str]) -> list[int]:
        return [dish.id for name in names if (dish := find_dish_by_name(menu, name))]

    if parameters.like:
        _get_dish(menu, parameters.like)
    query = build_dish_query(
        visitor.key if visitor else None,
        required_tag_ids=map(_get_tag_id, parameters.must),
        tastes=map(normalize_name, parameters.taste),
    )
    excluded_ids = set(find_dish_ids(parameters.exclude))
    if parameters.candidates:
        excluded_ids |= menu.row_by_id.keys() - find_dish_ids(parameters.candidates)
    return replace(
        query,
        basket_ids=find_dish_ids(parameters.basket),
        excluded_ids=excluded_ids,
        search_text=normalize_name(parameters.q),
    )


def _get_tag_id(name: str) -> int:
    if tag := find_tag(name):
        return tag.pk
    raise ApplicationError(f"There is no tag called “{name}”.")


def _serialize_suggestion(suggestion: DishSuggestion) -> dict[str, Any]:
    return serialize_dish(suggestion.dish) | {"reasons": format_dish_reasons(suggestion.reasons)}
