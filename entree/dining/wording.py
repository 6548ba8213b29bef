"""The sentences and labels that diners read about a visit, made from the recommender's data."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from django.utils.text import capfirst, get_text_list
from django.utils.translation import get_language, gettext_noop, ngettext
from django.utils.translation import gettext as _

from entree.catalogue.labels import (
    QUOTATION_MARKS,
    quote_text,
    translate_price_label,
    translate_tag_name,
)
from entree.catalogue.snapshot import CitySnapshot
from entree.dining.presenters.options import get_city_options
from entree.visits.state import VisitEvent
from recommender.axes import CRITIQUES, Axis
from recommender.conditions import (
    AnyTag,
    Area,
    AxisBound,
    HasWords,
    Negation,
    OpenAt,
    OpenNow,
    PriceBand,
    SimilarTo,
)
from recommender.constraints import Constraint, ConstraintKind
from recommender.explanations import Reason, ReasonKind
from recommender.matching import Matching, TradeOff
from recommender.notices import Notice, NoticeKind
from recommender.queries import deserialize_query
from recommender.visit import Action

_ACTION_LABELS = {
    **{action: axis.get_pole(sign).label for action, (axis, sign) in CRITIQUES.items()},
    Action.CLOSER: gettext_noop("Closer"),
    Action.BROWSE: gettext_noop("Next"),
    Action.CHOOSE: gettext_noop("This is the one"),
    Action.CUISINE: gettext_noop("Another cuisine"),
    Action.TAG: gettext_noop("A suggested tag"),
    Action.ENTRY: gettext_noop("Entry"),
    Action.UNDO: gettext_noop("Undo"),
    Action.REMOVE: gettext_noop("Remove"),
    Action.CLEAR: gettext_noop("Remove a request"),
    Action.PRICE: gettext_noop("Another price"),
    Action.OPEN_NOW: gettext_noop("Open now"),
    Action.QUERY: gettext_noop("Typed request"),
}

_REASON_TEMPLATES = {
    ReasonKind.BEYOND_BOUND: gettext_noop("{comparative} than {reference}"),
    ReasonKind.DIFFERENT: gettext_noop("{comparative}"),
    ReasonKind.EQUAL: gettext_noop("{equal}"),
    ReasonKind.ABOVE_AVERAGE: gettext_noop("{comparative} than most here"),
    ReasonKind.CLOSER: gettext_noop("closer"),
    ReasonKind.NEAR: gettext_noop("near {reference}"),
    ReasonKind.HAS_TAG: gettext_noop("{tag}"),
    ReasonKind.SHARES_TAG: gettext_noop("also {tag}"),
    ReasonKind.PROFILE_TAG: gettext_noop("you like {tag}"),
    ReasonKind.CHOSEN_BEFORE: gettext_noop("you picked it before"),
    ReasonKind.ORDERED_BEFORE: gettext_noop("order again"),
}
_NOTICE_TEMPLATES = {
    NoticeKind.EMPTY_CITY: gettext_noop("This city has no restaurants yet."),
    NoticeKind.NO_OTHER_RESTAURANT: gettext_noop("There is no other restaurant here."),
    NoticeKind.MUST_HAVES_UNMET: gettext_noop(
        "{nothing} here is known to meet your must-haves. Remove one to see more."
    ),
    NoticeKind.ALL_REJECTED: gettext_noop("You have seen {everything}, so these are repeats."),
    NoticeKind.MATCHES_REJECTED: gettext_noop(
        "You have seen every place that fits, so we set aside {labels}."
    ),
    NoticeKind.RELAXED: gettext_noop(
        "Nothing fits all that you asked for, so we set aside {labels}."
    ),
    NoticeKind.OUTDATED: gettext_noop(
        "The first place here misses {labels}. Ask for the next ones to see places that fit."
    ),
}


def get_action_label(action: Action) -> str:
    return _(_ACTION_LABELS[action])


def get_default_reason() -> str:
    """Return the reason that the API gives for a result with no specific one."""
    return _("Something different to consider")


def get_closer_label(*, has_position: bool) -> str:
    """Without the diner's position, CLOSER asks for the neighbourhood of the shown restaurant."""
    return get_action_label(Action.CLOSER) if has_position else _("Near this one")


def get_comparative(constraint: Constraint) -> str:
    """Return the comparative of `constraint`, such as "Cheaper", or "" if it compares nothing."""
    match constraint.condition:
        case AxisBound(axis, sign):
            return capfirst(_(axis.get_pole(sign).comparative))
        case Area(is_around_diner=True):
            return get_action_label(Action.CLOSER)
    return ""


class Wording:
    """Words the constraints, reasons and notices of visits in the city of `snapshot`.

    `get_restaurant_name` returns the name for a restaurant id, or None if it has been deleted.
    """

    def __init__(
        self, snapshot: CitySnapshot, get_restaurant_name: Callable[[int], str | None]
    ) -> None:
        self._snapshot, self._get_restaurant_name = snapshot, get_restaurant_name
        self._language = get_language()

    def label_event(self, event: VisitEvent) -> str:
        if event.tag_id:
            return self._format_tags([event.tag_id])
        if event.action == Action.QUERY:
            return quote_text(deserialize_query(event.value).text)
        if event.action == Action.PRICE:
            return format_price_band(self._snapshot, PriceBand.from_level(float(event.value)))
        return self.label_action(Action(event.action))

    def label_action(self, action: Action) -> str:
        return _get_cached_action_label(self._language, action)

    def label_constraint(self, constraint: Constraint) -> str:
        """Return the label of the constraint's chip, such as "Cheaper than Blue Door"."""
        if constraint.label and not _has_derivable_label(constraint):
            return constraint.label
        match condition := constraint.condition:
            case AxisBound(axis, sign, reference=reference):
                return self.describe_reason(
                    Reason(ReasonKind.BEYOND_BOUND, axis, sign, reference=reference)
                )
            case PriceBand():
                return capfirst(format_price_band(self._snapshot, condition))
            case AnyTag(tags):
                return self._format_tags(tags)
            case Area(reference=reference, is_around_diner=is_around_diner):
                template = _("Closer than {name}") if is_around_diner else _("Near {name}")
                return template.format(name=self._format_name(reference))
            case OpenNow():
                return get_action_label(Action.OPEN_NOW)
            case SimilarTo(reference):
                return _("Like {name}").format(name=self._format_name(reference))
        raise ValueError(f"The typed condition {condition} has no label.")

    def label_trade_off(self, trade_off: TradeOff) -> str:
        """Return a compound critique, such as "Cheaper, but livelier"."""
        losses = [
            self._negate_constraint(c, is_reversed=c.key in trade_off.reversed_keys)
            for c in trade_off.dropped
        ]
        if trade_off.kept is None:
            return capfirst(self.join_phrases(losses))
        kept = self._abbreviate_constraint(trade_off.kept)
        return _("{kept}, but {losses}").format(kept=kept, losses=self.join_phrases(losses))

    def describe_reason(self, reason: Reason) -> str:
        return capfirst(self.phrase_reason(reason))

    def phrase_reason(self, reason: Reason) -> str:
        """Return `reason` as it is written inside a sentence."""
        kind, axis, sign, is_inferred, reference, tag = reason
        template = _get_reason_template(
            self._language, kind, axis, sign, is_inferred, reference is not None
        )
        return template.format(
            reference=reference and self._format_name(reference),
            tag=tag and self._format_tags([tag]),
        )

    def join_phrases(self, phrases: Sequence[str]) -> str:
        """Return "a, b and c"."""
        return _get_list_template(self._language, len(phrases)).format(*phrases)

    def describe_notice(self, notice: Notice, matching: Matching) -> str:
        """Return the sentences for `notice`. MATCHES_CLOSED has `describe_closed_matches`."""
        if notice.kind is NoticeKind.DEAD_END:
            template = (
                _("{cause}.") if matching.is_exhausted else _("{cause}, so here are the next best.")
            )
            return template.format(cause=self.describe_dead_end(notice, matching))
        labels = [_quote_label(self.label_constraint(c)) for c in notice.constraints]
        has_hidden = not matching.meets_must_haves.all()
        return _(_NOTICE_TEMPLATES[notice.kind]).format(
            labels=self.join_phrases(labels),
            nothing=_("Nothing else") if notice.count else _("Nothing"),
            everything=_("all that meet your must-haves") if has_hidden else _("every place here"),
        )

    def describe_dead_end(self, notice: Notice, matching: Matching) -> str:
        """Return why nothing satisfies the constraint of a DEAD_END `notice`, with no full stop."""
        constraint, axes = notice.constraints[0], self._snapshot.catalogue.axes
        condition = constraint.fallback or constraint.condition
        axis = condition.axis if isinstance(condition, AxisBound) else Axis.PRICE
        if isinstance(condition, AxisBound | PriceBand) and not axes.enabled[axis]:
            template = _("Too few {known}") if axes.known_counts[axis] else _("No {known}")
            return template.format(known=_(axis.definition.known_phrase))
        match condition:
            case AxisBound():
                predicate = _(axis.get_pole(condition.sign).comparative)
            case PriceBand():
                predicate = _("priced {band}").format(
                    band=format_price_band(self._snapshot, condition)
                )
            case AnyTag(tags):
                predicate = _("listed as {tags}").format(tags=self._format_tags(tags))
            case _ if constraint.label:
                predicate = _("known to match {label}").format(label=_quote_label(constraint.label))
            case _:
                predicate = _("known to be closer")
        nothing = _("Nothing else") if notice.count else _("Nothing")
        if matching.meets_must_haves.all():
            return _("{nothing} here is {predicate}").format(nothing=nothing, predicate=predicate)
        template = _("{nothing} that meets your must-haves is {predicate}")
        return template.format(nothing=nothing, predicate=predicate)

    def describe_closed_matches(self, count: int, *, is_certain: bool) -> str:
        """`is_certain` is false if the hours of any of the `count` restaurants are unknown."""
        if is_certain:
            template = ngettext(
                "{count} place fits but is closed now.",
                "{count} places fit but are closed now.",
                count,
            )
        else:
            template = ngettext(
                "{count} place fits but is not known to be open now.",
                "{count} places fit but are not known to be open now.",
                count,
            )
        return template.format(count=count)

    def describe_loss(self, relaxed: Sequence[Constraint]) -> str:
        """Return the warning for a button that would relax `relaxed`, or "" if that is empty."""
        if not relaxed:
            return ""
        labels = [self._abbreviate_constraint(constraint) for constraint in relaxed]
        return _("Gives up {labels}").format(labels=self.join_phrases(labels))

    def describe_withdrawal(self, restaurant_id: int, violations: Sequence[Constraint]) -> str:
        """Say why a shown restaurant is left out: for `violations`, or else as it is unlisted."""
        name = self._get_restaurant_name(restaurant_id) or _("One place")
        if not violations:
            return _("{name} has closed or is no longer listed.").format(name=name)
        if isinstance(violations[0].condition, OpenNow):
            return _("{name} is closed now.").format(name=name)
        label = self.label_constraint(violations[0])
        return _("{name} is not listed as {label}.").format(name=name, label=label)

    def describe_unconfirmed(self, name: str, labels: Iterable[str]) -> str:
        quoted = get_text_list([_quote_label(label) for label in labels], _("and"))
        return _("{name} probably matches {labels}, but is not listed so.").format(
            name=name, labels=quoted
        )

    def describe_unlisted_choice(self) -> str:
        return _("The place that was chosen is no longer listed.")

    def describe_emptied_screen(self) -> str:
        return _("None of the places on this screen is available. Ask for the next ones.")

    def _abbreviate_constraint(self, constraint: Constraint) -> str:
        """Return the label of `constraint` without the name of its reference."""
        match constraint.condition:
            case AxisBound(reference=reference) if reference is not None or not constraint.label:
                return get_comparative(constraint)
            case Area():
                return _("Close by")
        return self.label_constraint(constraint)

    def _negate_constraint(self, constraint: Constraint, *, is_reversed: bool) -> str:
        """Return a phrase for restaurants that violate `constraint`, such as "not Thai"."""
        match constraint.condition:
            case AxisBound(axis, sign) if is_reversed:
                return _(axis.get_pole(-sign).comparative)
            case AxisBound(axis, sign):
                return _("no {comparative}").format(comparative=_(axis.get_pole(sign).comparative))
            case PriceBand():
                return _("at another price")
            case Area():
                return _("further away")
            case Negation() | OpenAt() | HasWords():
                return _("ignoring {label}").format(label=_quote_label(constraint.label))
        is_cuisine = constraint.kind is ConstraintKind.CUISINE
        template = _("not {label}") if is_cuisine else _("without {label}")
        return template.format(label=self.label_constraint(constraint))

    def _format_name(self, restaurant_id: int | None) -> str:
        name = None if restaurant_id is None else self._get_restaurant_name(restaurant_id)
        return name or _("a place no longer listed")

    def _format_tags(self, tag_ids: Iterable[int]) -> str:
        vocabulary = self._snapshot.catalogue.vocabulary
        names = [
            translate_tag_name(vocabulary[tag_id].name)
            if tag_id in vocabulary
            else _("a tag that no longer exists")
            for tag_id in tag_ids
        ]
        return names[0] if len(names) == 1 else str(get_text_list(names, _("or")))


def format_price_band(snapshot: CitySnapshot, band: PriceBand) -> str:
    labels = dict(get_city_options(snapshot).prices)
    low, high = (
        translate_price_label(labels.get(level, "$" * level))
        for level in (band.min_level, band.max_level)
    )
    if low == high:
        return high
    if band.min_level == 1:
        return _("{high} or less").format(high=high)
    is_adjacent = band.max_level - band.min_level == 1
    return (_("{low} or {high}") if is_adjacent else _("{low} to {high}")).format(
        low=low, high=high
    )


# A screen words dozens of phrases from a few templates, and each call of `gettext` is slow. In
# these three functions `language` is the active one, and only keys the cache.
@cache
def _get_cached_action_label(language: str, action: Action) -> str:
    return get_action_label(action)


@cache
def _get_reason_template(
    language: str,
    kind: ReasonKind,
    axis: Axis | None,
    sign: int,
    is_inferred: bool,
    has_reference: bool,
) -> str:
    """Return the translated phrase for a `Reason`, with the fields `reference` and `tag` left."""
    fields = {"reference": "{reference}" if has_reference else _("most here"), "tag": "{tag}"}
    if axis is not None:
        pole = axis.get_pole(sign)
        fields["comparative"], fields["equal"] = _(pole.comparative), _(pole.equal)
    text = _(_REASON_TEMPLATES[kind]).format_map(fields)
    return _("probably {label}").format(label=text) if is_inferred else text


@cache
def _get_list_template(language: str, count: int) -> str:
    return str(get_text_list(["{}"] * count, _("and")))


def _has_derivable_label(constraint: Constraint) -> bool:
    """Return whether a typed `constraint` can be labelled from its condition, in any language.

    The stored label is in the language of the page on which the query was typed.
    """
    match constraint.condition:
        case AnyTag(tags):
            return bool(tags) and constraint.kind is not ConstraintKind.REFERENCE
        case AxisBound(reference=reference):
            return reference is not None
    return isinstance(constraint.condition, OpenNow)


def _quote_label(label: str) -> str:
    return label if label.startswith(tuple(QUOTATION_MARKS)) else quote_text(label)
