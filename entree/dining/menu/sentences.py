"""The wording of a dish's reasons and price."""

from collections.abc import Iterable

from django.utils.translation import gettext, gettext_noop, pgettext

from entree.catalogue.labels import format_number, translate_tag_name
from recommender.dishes.data import MenuItem
from recommender.dishes.explanations import DishReason, DishReasonKind

_REASON_TEMPLATES = {
    DishReasonKind.SIMILAR: gettext_noop("Like {subject}"),
    DishReasonKind.REORDERED: gettext_noop("You had this {times}"),
    DishReasonKind.REORDERED_AT_LEAST: gettext_noop("You had this at least {times}"),
    DishReasonKind.COMPLEMENTS_BASKET: gettext_noop("Goes with your {subject}"),
    DishReasonKind.MATCHES_TASTE: gettext_noop("Suits your taste: {subject}"),
    DishReasonKind.SIMILAR_TO_ORDERED: gettext_noop("Like the {subject} you had"),
    DishReasonKind.SHARED_CUSTOMERS: gettext_noop("Often chosen by people who had {subject}"),
    DishReasonKind.BEST_SELLER: gettext_noop("The best seller here"),
    DishReasonKind.TOP_SELLER: gettext_noop("One of the best sellers here"),
    DishReasonKind.TRENDING: gettext_noop("Ordered more and more lately"),
    DishReasonKind.POPULAR: gettext_noop("Popular here"),
    DishReasonKind.FREQUENTLY_ORDERED: gettext_noop("Often ordered here"),
    DishReasonKind.ON_MENU: gettext_noop("Also on the menu"),
}


def format_dish_reasons(reasons: Iterable[DishReason]) -> list[str]:
    return [
        gettext(_REASON_TEMPLATES[kind]).format(
            subject=translate_tag_name(subject)
            if kind is DishReasonKind.MATCHES_TASTE
            else subject,
            times=count and _format_times(count),
        )
        for kind, subject, count in reasons
    ]


def format_dish_price(dish: MenuItem) -> str:
    """Return a label such as "£8.50", "from 285 Kč" or "12", or "" if `dish` has no price."""
    if dish.price is None:
        return ""
    amount = format_number(dish.price, 2 if round(dish.price, 2) % 1 else 0)
    is_symbol = len(dish.currency) == 1 and not dish.currency.isalpha()
    if is_symbol:
        price = pgettext("price", "{symbol}{amount}").format(symbol=dish.currency, amount=amount)
    else:
        price = f"{amount} {dish.currency}".strip()
    return gettext("from {price}").format(price=price) if dish.is_minimum_price else price


def _format_times(count: int) -> str:
    if count == 2:
        return gettext("twice")
    return gettext("once") if count == 1 else gettext("{count} times").format(count=count)
