"""The one sentence on a card that says why its restaurant is shown."""

from collections.abc import Sequence

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from entree.dining.services import ScreenPresenter, ScreenResult
from recommender.conditions import AnyTag
from recommender.explanations import Reason, ReasonKind

_MAX_REASONS = 2
# These are worded as whole clauses, which cannot be joined with an adjective.
_CLAUSE_KINDS = (ReasonKind.PROFILE_TAG, ReasonKind.CHOSEN_BEFORE, ReasonKind.ORDERED_BEFORE)
_COMPARISON_KINDS = (ReasonKind.BEYOND_BOUND, ReasonKind.ABOVE_AVERAGE)


def summarize_reasons(screen: ScreenPresenter, results: Sequence[ScreenResult]) -> list[str]:
    """Return a sentence on why each of `results` is shown, or "" if nothing distinguishes it.

    Reasons that every result shares are dropped, except that the first of `results`, which is the
    large card, keeps its first reason and its first drawback.
    """
    shared = set.intersection(*({*result.reasons, *result.given_up} for result in results))
    return [
        _summarize_result(screen, result, shared, is_top_result=result is results[0])
        for result in results
    ]


def _summarize_result(
    screen: ScreenPresenter, result: ScreenResult, shared: set[Reason], *, is_top_result: bool
) -> str:
    reasons, drawbacks = (
        [
            reason
            for index, reason in enumerate(candidates)
            if reason not in shared or (is_top_result and index == 0)
        ]
        for candidates in (result.reasons, result.given_up)
    )
    reasons = reasons[:_MAX_REASONS]
    if any(reason.kind in _CLAUSE_KINDS for reason in reasons):
        reasons = reasons[:1]
    if screen.reference and not is_top_result:  # the large card names the reference
        reasons = [_omit_reference(reason, screen.reference.listing.id) for reason in reasons]
    # "Nicer than Heron and Italian" would read as a comparison with both.
    reasons.sort(key=lambda reason: reason.kind in _COMPARISON_KINDS)
    if reasons and reasons[-1].kind in _COMPARISON_KINDS:  # "cheaper and quieter than Heron"
        reasons[:-1] = [_omit_reference(reason, reasons[-1].reference) for reason in reasons[:-1]]

    phrases = [screen.wording.phrase_reason(reason) for reason in reasons]
    sentence = screen.wording.join_phrases(phrases)
    if reasons and all(_is_requested_tag(screen, reason) for reason in reasons):
        sentence = _("{tags}, as you asked").format(tags=sentence)
    if drawbacks:
        loss = screen.wording.phrase_reason(drawbacks[0])
        sentence = _("{kept}, but {losses}").format(kept=sentence, losses=loss) if reasons else loss
    return f"{capfirst(sentence.removesuffix('.'))}." if sentence else ""


def _omit_reference(reason: Reason, reference_id: int | None) -> Reason:
    """Turn "cheaper than Heron" into "cheaper", if `reference_id` is that of Heron."""
    if reason.kind in _COMPARISON_KINDS and reason.reference == reference_id:
        return reason._replace(kind=ReasonKind.DIFFERENT, reference=None)
    return reason


def _is_requested_tag(screen: ScreenPresenter, reason: Reason) -> bool:
    if reason.kind is not ReasonKind.HAS_TAG or reason.is_inferred:
        return False
    conditions = (constraint.condition for constraint in screen.matching.constraints)
    return any(isinstance(c, AnyTag) and reason.tag in c.tags for c in conditions)
