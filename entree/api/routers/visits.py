"""Operations that start a visit, take a step and read a screen."""

import json
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from ninja import Path, Query, Router
from ninja.responses import codes_4xx

from entree.accounts.models import Visitor
from entree.accounts.services import ensure_visitor
from entree.api.auth import OPTIONAL_API_KEY, require_api_key
from entree.api.schemas.common import ErrorResponse
from entree.api.schemas.visits import (
    ParseResponse,
    ScreenResponse,
    StepRequest,
    VisitRequest,
    Wishes,
)
from entree.api.serializers import serialize_listing, serialize_variant
from entree.catalogue.selectors import find_restaurant_ids, get_city
from entree.dining import services
from entree.dining.experiments import get_visit_variant
from entree.dining.wording import get_default_reason
from entree.visits.recommendations import format_screen_id
from recommender.scope import Scope
from recommender.visit import Action

router = Router(tags=["visits"])
_ERROR_CODES = codes_4xx & {400, 401, 403, 404, 409, 422, 429}
_RESPONSES = {200: ScreenResponse, _ERROR_CODES: ErrorResponse}


@router.post("/visits", response=_RESPONSES, openapi_extra=OPTIONAL_API_KEY)
def start_visit(request: HttpRequest, body: VisitRequest) -> HttpResponse:
    """Begin from a restaurant, from wishes, or from nothing."""
    if body.customer:
        require_api_key(request)
    city, wishes = get_city(body.city), body.wishes or Wishes()
    cuisines = [wishes.cuisine] if isinstance(wishes.cuisine, str) else wishes.cuisine or []
    price = wishes.price
    if isinstance(price, str):
        price = services.get_city_recommender(city).parse_price(price)
    visit_input = services.VisitInput(
        like=body.like,
        wishes=[name for name in (*cuisines, *(wishes.tags or ())) if name],
        price=price,
        must=body.must or (),
        open_now=body.open_now,
        surprise=body.surprise,
        query=body.query or "",
        near=body.near,
        scope=_build_scope(body),
    )
    services.wait_for_restaurants(city, visit_input.scope.candidate_ids or ())
    visitor = None
    if body.customer:
        # Validate first, so that a refused request stores no visitor.
        recommender = services.get_city_recommender(city)
        visit_input = services.interpret_input(recommender, visit_input)
        services.build_entry(recommender, visit_input)
        visitor = ensure_visitor(Visitor.Kind.CUSTOMER, body.customer)
    return _render_screen(services.start_visit(city, visit_input, visitor))


@router.post("/visits/{visit}/steps", response=_RESPONSES)
def take_step(request: HttpRequest, visit: str, body: StepRequest) -> HttpResponse:
    """Take a step. The top result satisfies every constraint, or `notice` says why not."""
    action = Action(body.action)
    step = services.StepInput(
        action, body.restaurant, body.value, key=body.step or "", near=body.near
    )
    return _render_screen(services.take_step(visit, step))


@router.get("/visits/{visit}", response=_RESPONSES)
def read_visit(request: HttpRequest, visit: str) -> HttpResponse:
    """The latest screen again."""
    return _render_screen(services.get_screen(visit))


@router.get("/cities/{slug}/parse", response={200: ParseResponse, _ERROR_CODES: ErrorResponse})
def parse_query(
    request: HttpRequest,
    slug: Annotated[str, Path(example="port-alder")],
    query: Annotated[str, Query(example="quiet italian")] = "",
) -> dict[str, Any]:
    """Show how a typed query is understood. Nothing is stored."""
    interpreted = services.interpret_query(services.get_city_recommender(get_city(slug)), query)
    constraints = [
        {"kind": r.constraint["kind"], "label": r.constraint["label"], "span": r.term.span}
        for r in interpreted.terms
    ]
    return {"constraints": constraints, "unparsed": interpreted.unparsed}


def _build_scope(body: VisitRequest) -> Scope:
    candidates = body.candidates
    return Scope(
        candidate_ids=None if candidates is None else tuple(find_restaurant_ids(candidates)),
        excluded_ids=tuple(find_restaurant_ids(body.exclude)) if body.exclude else (),
        radius_km=body.radius_km,
        result_count=body.count,
    )


def _get_notice(presenter: services.ScreenPresenter) -> str | None:
    """The usual notices of an empty screen speak of the whole city."""
    if presenter.state.scope.is_restricted and not presenter.screen.results:
        return "None of the available places qualifies."
    if presenter.results and (top_result := presenter.results[0]).unconfirmed:
        caveat = presenter.wording.describe_unconfirmed(
            top_result.listing.name, top_result.unconfirmed
        )
        return f"{presenter.notice or ''} {caveat}".lstrip()
    return presenter.notice


def _render_screen(presenter: services.ScreenPresenter) -> HttpResponse:
    """Serialize directly: validation against `ScreenResponse` costs as much as the ranking."""
    unconfirmed = presenter.results[0].unconfirmed if presenter.results else ()
    screen = {
        "visit": presenter.token,
        "results": [_serialize_result(presenter, result) for result in presenter.results],
        "suggestions": presenter.suggestions,
        "notice": _get_notice(presenter),
        "constraints": [_serialize_constraint(chip, unconfirmed) for chip in presenter.constraints],
        "matches": presenter.match_count,
        "trade_offs": [
            {"label": option.label, "count": option.count, "value": option.value}
            for option in presenter.trade_offs
        ],
        "warnings": _serialize_warnings(presenter),
        "hidden": presenter.hidden_count,
        "steps": [
            {"number": step.number, "action": step.action, "label": step.label}
            for step in presenter.steps
        ],
        "ended": presenter.ended,
        "recommendation_id": format_screen_id(presenter.token, presenter.number),
        "experiment": serialize_variant(get_visit_variant(presenter.state)),
    }
    return HttpResponse(json.dumps(screen), content_type="application/json")


def _serialize_constraint(
    chip: services.ConstraintChip, unconfirmed: tuple[str, ...]
) -> dict[str, Any]:
    return {
        "kind": chip.kind,
        "label": chip.label,
        "satisfied": chip.satisfied and chip.label not in unconfirmed,
        "must": chip.is_must_have,
        "value": chip.value,
        "removal_count": chip.removal_count,
    }


def _serialize_warnings(presenter: services.ScreenPresenter) -> list[dict[str, Any]]:
    if presenter.ended or not presenter.results:
        return []
    top_result = presenter.results[0]
    return [
        {
            "action": button.action,
            "value": button.value or None,
            "dead_end": button.disabled,
            "message": button.warning,
        }
        for button in presenter.get_buttons(top_result)
        + presenter.get_suggestion_buttons(top_result)
        if button.warning
    ]


def _serialize_result(
    presenter: services.ScreenPresenter, result: services.ScreenResult
) -> dict[str, Any]:
    describe_reason = presenter.wording.describe_reason
    return serialize_listing(presenter.recommender.snapshot, result.listing) | {
        "reasons": list(map(describe_reason, result.reasons)) or [get_default_reason()],
        "given_up": list(map(describe_reason, result.given_up)),
        "violations": result.violations + result.unconfirmed,
        "unconfirmed": result.unconfirmed,
        "distance_km": None if result.distance_km is None else round(result.distance_km, 2),
    }
