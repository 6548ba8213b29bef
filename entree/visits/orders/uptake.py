"""The rate at which suggested dishes are then ordered."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Sum

from entree.catalogue.models import City
from entree.visits.models import Order, OrderLine


@dataclass(frozen=True)
class SuggestionUptake:
    orders: int  # whose diner was shown suggestions
    orders_with_a_suggestion: int
    dishes_suggested: int
    suggested_and_ordered: int

    @property
    def order_rate(self) -> float | None:
        """The share of orders that held a suggested dish."""
        return self.orders_with_a_suggestion / self.orders if self.orders else None

    @property
    def dish_rate(self) -> float | None:
        """The share of suggested dishes that were ordered."""
        return self.suggested_and_ordered / self.dishes_suggested if self.dishes_suggested else None


def get_suggestion_uptake(
    city: City | None = None, since: datetime | None = None, until: datetime | None = None
) -> SuggestionUptake:
    """Count the orders in `city` from `since` (inclusive) to `until` (exclusive)."""
    orders = Order.with_staged.filter(suggestions__isnull=False, suggestions__gt=0)
    if city:
        orders = orders.filter(restaurant__city=city)
    if since:
        orders = orders.filter(placed_at__gte=since)
    if until:
        orders = orders.filter(placed_at__lt=until)
    shown = orders.aggregate(orders=Count("pk"), dishes=Sum("suggestions", default=0))
    ordered = OrderLine.objects.filter(order__in=orders, suggested=True).aggregate(
        orders=Count("order", distinct=True), dishes=Count("pk")
    )
    return SuggestionUptake(shown["orders"], ordered["orders"], shown["dishes"], ordered["dishes"])
