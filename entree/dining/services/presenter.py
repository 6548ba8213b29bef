"""One screen of a visit, with everything that a page or the API shows of it, computed lazily."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.utils import timezone

from entree.catalogue.hours import is_open
from entree.catalogue.labels import translate_tag_name
from entree.catalogue.models import City
from entree.catalogue.snapshot import Listing
from entree.dining.services.city_recommender import CityRecommender
from entree.dining.wording import Wording, get_closer_label, get_comparative
from entree.visits.state import VisitState
from recommender.axes import CRITIQUES
from recommender.constraints import (
    KEY_SEPARATOR,
    OPEN_NOW_KEY,
    Constraint,
    ConstraintKind,
    has_open_now,
    make_tag_key,
)
from recommender.explanations import Explainer, Reason
from recommender.geography import compute_distance_km
from recommender.matching import Matching
from recommender.notices import Notice, NoticeKind, find_notices, make_dead_end_notice
from recommender.visit import Action, Position, Step, Visit


@dataclass(frozen=True, slots=True)
class ScreenResult:
    listing: Listing
    reasons: tuple[Reason, ...] = ()  # the most specific first
    given_up: tuple[Reason, ...] = ()
    violations: tuple[str, ...] = ()  # labels of constraints
    unconfirmed: tuple[str, ...] = ()  # labels of those that it satisfies by an inferred tag
    distance_km: float | None = None  # from the diner, or else from `ScreenPresenter.reference`


@dataclass(frozen=True, slots=True)
class ConstraintChip:
    kind: ConstraintKind
    label: str
    comparative: str  # such as "Cheaper"; empty if the constraint is no comparison
    satisfied: bool  # by the top result
    is_must_have: bool
    value: str  # of the `remove` step that removes it
    removal_count: int  # the matches that its removal would add


@dataclass(frozen=True, slots=True)
class TradeOffOption:
    label: str
    count: int  # the matches after accepting it
    value: str  # of the `remove` step that accepts it


@dataclass(frozen=True, slots=True)
class Button:
    action: Action
    label: str
    value: str = ""
    disabled: bool = False  # no restaurant obeys it
    warning: str = ""  # why it is disabled, or which constraints it would relax


@dataclass(frozen=True, slots=True)
class StepSummary:
    number: int  # the value of the `remove` step that retracts it
    action: Action
    label: str
    listing: Listing | None


class ScreenPresenter:
    """Presents stored screen `number` of `state` against the current catalogue and time.

    Pass `matching` if the screen has just been selected from it, to avoid computing it again.
    """

    def __init__(
        self,
        recommender: CityRecommender,
        state: VisitState,
        number: int,
        near: Position | None,
        matching: Matching | None = None,
    ) -> None:
        self.recommender, self.state, self.number, self.near = recommender, state, number, near
        snapshot = recommender.snapshot
        self.screen = state.screens[number]
        self.city: City = snapshot.city
        self.step_events = events = state.get_step_events(number)
        self.ended = bool(events) and events[-1].action == Action.CHOOSE
        self._catalogue, self._listings = snapshot.catalogue, snapshot.listings
        self.wording = Wording(snapshot, recommender.get_restaurant_name)
        if matching is not None:
            self.visit, self.matching = matching.visit, matching

    @property
    def token(self) -> str:
        """Empty for the preview of a visit that is not stored."""
        return self.state.token

    @cached_property
    def visit(self) -> Visit:
        return self.state.build_visit(self.step_events[:-1] if self.ended else self.step_events)

    @cached_property
    def matching(self) -> Matching:
        return self.recommender.match_constraints(self.visit, self.near, self.state.scope)

    @cached_property
    def visible_ids(self) -> list[int]:
        """The stored results, less those that are unlisted now or have come to miss a must-have."""
        ids = [id_ for id_ in self.screen.results if id_ in self._listings]
        if self.ended or not (self.state.stored_must_haves or has_open_now(self.visit)):
            return ids
        return [id_ for id_ in ids if not self._find_late_violations(id_)]

    @cached_property
    def results(self) -> list[ScreenResult]:
        """The top result first."""
        origin = self.near or (self.reference.listing.position if self.reference else None)
        results = []
        for id_ in self.visible_ids:
            listing = self._listings[id_]
            row, position = self._catalogue.row[id_], listing.position
            explanation = self._explainer.explain_result(row)
            result = ScreenResult(
                listing,
                reasons=explanation.reasons,
                given_up=explanation.given_up,
                violations=tuple(self._labels[c.key] for c in explanation.violations),
                unconfirmed=tuple(self._labels[c.key] for c in self.matching.get_unconfirmed(row)),
                distance_km=compute_distance_km(origin, position) if origin and position else None,
            )
            results.append(result)
        return results

    @cached_property
    def reference(self) -> ScreenResult | None:
        """The restaurant last critiqued, or else the entry point, if it is listed in this city."""
        id_ = self._explainer.reference_id
        if id_ is None or id_ not in self._listings:
            return None
        return ScreenResult(self._listings[id_])

    @cached_property
    def constraints(self) -> list[ConstraintChip]:
        """Oldest first."""
        matching = self.matching
        return [
            ConstraintChip(
                kind=constraint.kind,
                label=self._labels[constraint.key],
                comparative=get_comparative(constraint),
                satisfied=constraint not in self._top_violations,
                is_must_have=constraint.is_must_have,
                value=constraint.key,
                removal_count=count,
            )
            for constraint, count in zip(matching.constraints, matching.removal_counts, strict=True)
        ]

    @property
    def match_count(self) -> int:
        return self.matching.match_count

    @property
    def displaced_match_count(self) -> int:
        """The matches that were shown earlier, if near misses stand here in their place."""
        if not any(result.violations for result in self.results):
            return 0
        ids = {id_ for step in self.visit.steps for id_ in step.screen} - set(self.visible_ids)
        rows = self._catalogue.find_rows(list(ids))
        return int(np.count_nonzero(self.matching.matches[rows[rows >= 0]]))

    @cached_property
    def trade_offs(self) -> list[TradeOffOption]:
        return [
            TradeOffOption(
                label=self.wording.label_trade_off(trade_off),
                count=len(trade_off.rows),
                value=KEY_SEPARATOR.join(constraint.key for constraint in trade_off.dropped),
            )
            for trade_off in ([] if self.ended else self.matching.find_trade_offs())
        ]

    @property
    def suggestions(self) -> list[str]:
        vocabulary = self._catalogue.vocabulary
        return [vocabulary[tag].name for tag in self.screen.suggestions if tag in vocabulary]

    @cached_property
    def notice(self) -> str | None:
        if self.ended:
            return None if self.visible_ids else self.wording.describe_unlisted_choice()
        sentences = [self.describe_withdrawal(id_) for id_ in self._list_withdrawn_ids()]
        notices = find_notices(self.matching, self._top_row)
        sentences += map(self._describe_notice, notices)
        if self.screen.results and not self.visible_ids and not notices:
            sentences.append(self.wording.describe_emptied_screen())
        return " ".join(sentences) or None

    @property
    def chosen_id(self) -> int | None:
        """The id of the chosen restaurant, even if it has closed since."""
        return self.screen.results[0] if self.ended else None

    @property
    def steps(self) -> list[StepSummary]:
        return [
            StepSummary(
                event.number,
                Action(event.action),
                self.wording.label_event(event),
                self._listings.get(event.restaurant_id or 0),
            )
            for event in self.step_events
        ]

    @property
    def can_undo(self) -> bool:
        return len(self.state.get_active_events(self.number)) > 1

    @property
    def hidden_count(self) -> int:
        """The number of restaurants not known to meet the must-haves, Open now included."""
        return int(np.count_nonzero(~self.matching.meets_must_haves))

    def get_buttons(self, result: ScreenResult) -> list[Button]:
        """Return the critiques of `result` that this city has the data for, Closer included."""
        enabled, id_ = self._catalogue.axes.enabled, result.listing.id
        buttons = [
            self._build_button(Step(action, id_), self.wording.label_action(action))
            for action, (axis, _) in CRITIQUES.items()
            if enabled[axis]
        ]
        if self.matching.tag_index.has_positions:
            label = get_closer_label(has_position=self.near is not None)
            buttons.append(self._build_button(Step(Action.CLOSER, id_), label))
        return buttons

    def get_suggestion_buttons(self, result: ScreenResult) -> list[Button]:
        """Return a button for each suggested tag that `result` lacks and that a candidate has."""
        vocabulary, id_ = self._catalogue.vocabulary, result.listing.id
        own_tags = self._catalogue.places[self._catalogue.row[id_]].tags
        tags = [vocabulary[t] for t in self.screen.suggestions if t in vocabulary]
        buttons = (
            self._build_button(
                Step(Action.TAG, id_, tag.id), translate_tag_name(tag.name), tag.name
            )
            for tag in tags
            if tag.id not in own_tags
        )
        return [button for button in buttons if not button.disabled]

    def describe_withdrawal(self, restaurant_id: int) -> str:
        """Return a sentence on why `restaurant_id`, once shown, is not in `visible_ids`."""
        is_listed = restaurant_id in self._listings
        violations = self._find_late_violations(restaurant_id) if is_listed else []
        return self.wording.describe_withdrawal(restaurant_id, violations)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.matching)

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {c.key: self.wording.label_constraint(c) for c in self.matching.constraints}

    @property
    def _top_row(self) -> int | None:
        return self._catalogue.row[self.visible_ids[0]] if self.visible_ids else None

    @cached_property
    def _top_violations(self) -> tuple[Constraint, ...]:
        return () if self._top_row is None else self.matching.get_violations(self._top_row)

    def _find_late_violations(self, restaurant_id: int) -> list[Constraint]:
        """Return the violated must-haves that can have changed since the screen was stored."""
        keys = {OPEN_NOW_KEY, *map(make_tag_key, self.state.stored_must_haves)}
        violations = self.matching.get_violations(self._catalogue.row[restaurant_id])
        return [constraint for constraint in violations if constraint.key in keys]

    def _list_withdrawn_ids(self) -> list[int]:
        """Return the restaurant just acted on if unlisted, and the top result if it is left out."""
        acted_on = self.visit.steps[-1].restaurant if self.visit.steps else None
        ids = [] if acted_on is None or acted_on in self._listings else [acted_on]
        return ids + [id_ for id_ in self.screen.results[:1] if id_ not in self.visible_ids]

    def _describe_notice(self, notice: Notice) -> str:
        if notice.kind is not NoticeKind.MATCHES_CLOSED:
            return self.wording.describe_notice(notice, self.matching)
        ids = self._catalogue.ids[self.matching.find_excluded_rows(notice.constraints[0])].tolist()
        now, time_zone = timezone.now(), self.city.time_zone
        is_certain = all(is_open(self._listings[id_].hours, now, time_zone) is False for id_ in ids)
        return self.wording.describe_closed_matches(notice.count, is_certain=is_certain)

    def _build_button(self, step: Step, label: str, value: str = "") -> Button:
        matching = self.matching
        if step.tag and np.count_nonzero(
            matching.matches & matching.tag_index.has_any_tag([step.tag])
        ):
            return Button(step.action, label, value)  # the usual case, which needs no preview
        preview = matching.preview_step(step)
        if preview.is_dead_end:
            notice = make_dead_end_notice(self.matching, preview.constraint)
            warning = self.wording.describe_dead_end(notice, self.matching)
            return Button(step.action, label, value, disabled=True, warning=warning)
        relaxed = [c for c in preview.relaxed if c not in self._top_violations]
        return Button(step.action, label, value, warning=self.wording.describe_loss(relaxed))
