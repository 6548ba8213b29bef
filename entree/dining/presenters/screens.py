"""The context of dining/screen/turn.html: one screen of a visit."""

from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.urls import get_script_prefix
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from entree.catalogue.labels import translate_tag_name
from entree.catalogue.models import City
from entree.catalogue.snapshot import CitySnapshot, Listing
from entree.dining.presenters.cards import (
    OpeningStatus,
    RestaurantCard,
    build_listing_card,
    format_distance,
    get_opening_status,
)
from entree.dining.presenters.gauges import build_gauges
from entree.dining.presenters.reasons import summarize_reasons
from entree.dining.services import (
    Button,
    ConstraintChip,
    ScreenPresenter,
    ScreenResult,
    TradeOffOption,
)
from recommender.constraints import ConstraintKind
from recommender.geography import compute_distance_km
from recommender.queries import deserialize_query
from recommender.visit import Action, Position
from recommender.vocabulary import Facet

MAX_POSITION_DISTANCE_KM = 100
_MAX_FEATURES = 5
_CACHED_FEATURE_LISTS = 1024
_FEATURE_FACETS = (
    Facet.DIET,
    Facet.ATMOSPHERE,
    Facet.STYLE,
    Facet.OCCASION,
    Facet.AMENITY,
    Facet.ACCESS,
    Facet.DRINKS,
)


class ResultCard(NamedTuple):
    public_id: str
    select_url: str  # shows this result as the large card
    card: RestaurantCard
    opening: OpeningStatus | None
    location: str
    reason: str
    violations: tuple[str, ...]
    features: tuple[str, ...]


class StepButton(NamedTuple):
    id: str
    value: str  # of the form field `do`
    label: str
    disabled: bool
    warning: str


def get_screen_url(screen: ScreenPresenter, selected_id: str = "") -> str:
    """`selected_id` is the public id of the result to show as the large card."""
    if selected_id and all(r.listing.public_id != selected_id for r in screen.results[1:]):
        selected_id = ""
    path = (
        f"{get_script_prefix()}visits/{screen.token}/{screen.number}/"
        if screen.token
        else screen.city.get_absolute_url()
    )
    return path + _format_screen_query(screen, selected_id)


def is_far_from_city(position: Position | None, city: City) -> bool:
    """Return whether `position` is too far from the centre of `city` to measure from."""
    if position is None or city.latitude is None or city.longitude is None:
        return False
    return compute_distance_km(position, (city.latitude, city.longitude)) > MAX_POSITION_DISTANCE_KM


def build_screen_context(screen: ScreenPresenter, selected_id: str = "") -> dict[str, Any]:
    """The result with the public id `selected_id`, or else the first, becomes the large card."""
    results = sorted(screen.results, key=lambda result: result.listing.public_id != selected_id)
    context = {
        "city": screen.city,
        "number": str(screen.number),
        "notice": screen.notice,
        "constraints": [(chip, *_split_label(chip)) for chip in screen.constraints],
        "match_count": screen.match_count,
        "displaced_match_count": screen.displaced_match_count,
        "trade_offs": _list_trade_offs(screen),
        "can_undo": screen.can_undo,
        "is_position_too_far": is_far_from_city(screen.near, screen.city),
    }
    if not results:
        return context | {"can_browse": bool(screen.screen.results)}
    top_result = results[0]
    snapshot, listing = screen.recommender.snapshot, top_result.listing
    reference = screen.reference.listing if screen.reference else None
    gauges = build_gauges(snapshot, listing, reference)
    has_moved = any(gauge.previous_offset for gauge in gauges)
    buttons = {
        button.action: _build_step_button(button, button.action)
        for button in screen.get_buttons(top_result)
    }
    visit_query = f"visit={screen.token}&screen={screen.number}"
    reasons = summarize_reasons(screen, results)
    top_card, *other_cards = map(partial(_build_result_card, screen), results, reasons, strict=True)
    return context | {
        "top_result": top_card,
        "alternatives": other_cards,
        "details_url": f"{listing.url}?{visit_query}" if screen.token else listing.url,
        "gauges": gauges,
        "gauge_reference": reference.name if reference and has_moved else "",
        "closer_button": buttons.pop(Action.CLOSER, None),
        "critique_buttons": tuple(buttons.values()),
        "suggestion_buttons": [
            _build_step_button(button, f"suggestion-{index}")
            for index, button in enumerate(screen.get_suggestion_buttons(top_result))
        ],
    }


def _split_label(chip: ConstraintChip) -> tuple[str, str]:
    """Split "Cheaper than Heron" into "Cheaper" and " than Heron", which a phone may hide."""
    if chip.comparative and chip.label.startswith(f"{chip.comparative} "):
        return chip.comparative, chip.label.removeprefix(chip.comparative)
    return chip.label, ""


def _list_trade_offs(screen: ScreenPresenter) -> list[TradeOffOption]:
    """Return the ways to get matches when there are none: compound critiques, then removals.

    Removing a diet or an access need is suggested only on an empty screen.
    """
    options = {option.value: option for option in screen.trade_offs}
    for chip in screen.constraints if screen.match_count == 0 else ():
        is_open_now = chip.kind is ConstraintKind.TIME
        if chip.removal_count and (is_open_now or not chip.is_must_have or not screen.results):
            label = _("Open or not") if is_open_now else _("Without “{label}”")
            option = TradeOffOption(label.format(label=chip.label), chip.removal_count, chip.value)
            options.setdefault(chip.value, option)
    return list(options.values())


def _build_step_button(button: Button, element_id: str) -> StepButton:
    value = f"{button.action}:{button.value}" if button.value else button.action
    return StepButton(element_id, value, button.label, button.disabled, button.warning)


def _format_screen_query(screen: ScreenPresenter, selected_id: str) -> str:
    """The preview of a visit is identified by the query of its link."""
    parameters = {} if screen.token else {"q": deserialize_query(screen.state.entry.query).text}
    parameters |= {"on": selected_id} if selected_id else {}
    return "?" + urlencode(parameters, safe=":") if parameters else ""


def _build_result_card(screen: ScreenPresenter, result: ScreenResult, reason: str) -> ResultCard:
    listing = result.listing
    card = build_listing_card(listing)
    return ResultCard(
        public_id=listing.public_id,
        select_url=_format_screen_query(screen, listing.public_id),
        card=card,
        opening=get_opening_status(listing.hours, screen.city.time_zone),
        location=_describe_location(screen, result, card.street),
        reason=reason,
        violations=result.violations,
        features=_list_features(screen.recommender.snapshot, listing),
    )


def _describe_location(screen: ScreenPresenter, result: ScreenResult, street: str) -> str:
    listing, parts = result.listing, [street]
    if listing.city_slug != screen.city.slug:
        parts.append(_("in {city}").format(city=listing.city_name))
    if result.distance_km is not None and not is_far_from_city(screen.near, screen.city):
        distance = format_distance(result.distance_km)
        if screen.near:
            parts.append(_("{distance} from you").format(distance=distance))
        elif screen.reference and screen.reference.listing is not listing:
            name = screen.reference.listing.name
            parts.append(_("{distance} from {name}").format(distance=distance, name=name))
    return " · ".join(filter(None, parts))


def _list_features(snapshot: CitySnapshot, listing: Listing) -> tuple[str, ...]:
    """Return tag names that stand in for a missing description, in `_FEATURE_FACETS` order."""
    if listing.description:
        return ()
    catalogue = snapshot.catalogue
    tag_ids = catalogue.places[catalogue.row[listing.id]].stated_tags
    tags = tuple((tag.name, tag.facet) for tag in map(catalogue.vocabulary.__getitem__, tag_ids))
    return _select_features(tags, listing.cuisines, get_language())


@lru_cache(_CACHED_FEATURE_LISTS)
def _select_features(
    tags: tuple[tuple[str, Facet], ...], cuisines: tuple[str, ...], language: str
) -> tuple[str, ...]:
    """`language` is the active one, and is a parameter only to be part of the cache key."""
    names = [name for facet in _FEATURE_FACETS for name, own in tags if own is facet]
    names = [name for name in names if name not in cuisines]
    return tuple(map(translate_tag_name, names[:_MAX_FEATURES]))
