"""Read restaurants' prices, and convert amounts to levels relative to their city's median."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import median

from entree.catalogue.models import Restaurant
from entree.imports.importers.cities import CityResolver, ResolvedCity
from entree.imports.importers.merging import SourceRow, ThreeWayMerger
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.prices import ParsedPrice, PriceParser, compute_price_level
from entree.imports.parsers.text import join_lines
from entree.imports.plan import Values

_MIN_CITY_AMOUNTS = 5  # a city with fewer uses the median of the whole file
_MAX_MEDIAN_DRIFT = 1.25  # a stored median within this factor stays, so that levels are stable
_SIGN_BY_CURRENCY = {
    name: sign
    for sign, names in {
        "$": "USD US$ CAD C$ CA$ AUD A$ AU$ NZD NZ$ SGD S$ HKD HK$ MXN",
        "€": "EUR EURO EUROS",
        "£": "GBP",
        "¥": "JPY CNY RMB 円 元",
        "₹": "INR RS",
        "Kč": "CZK KČ KC",
        "zł": "PLN ZŁ",
        "Ft": "HUF FT",
        "kr": "SEK NOK DKK ISK KR",
        "CHF": "FR SFR",
        "₩": "KRW 원",
        "฿": "THB",
        "₺": "TRY TL",
        "₽": "RUB",
        "₪": "ILS",
        "₫": "VND",
        "₱": "PHP",
        "R$": "BRL",
    }.items()
    for name in names.split()
}

type Amounts = dict[str, list[float]]  # by currency


def read_prices(table: MappedTable, rows: dict[int, SourceRow]) -> None:
    """Set each row's price and label. For an amount, set `origin["amount"]` and no price yet."""
    scale = "4" if table.is_export else table.options.price_scale
    cells = table.get_cells("price")
    parser = PriceParser(table.get_column("price"), cells, scale, table.options.decimal)
    table.describe_field("price", parser)
    if parser.scale != "amount":
        table.describe_field("currency", "not needed, since the prices are levels")
    currencies = table.read_values("currency", join_lines)
    for number, price in table.read_values("price", parser).items():
        price = price or ParsedPrice()
        label, currency = price.label, price.currency
        if price.amount and not currency and (currency := currencies.get(number) or ""):
            label = f"{label} {currency}"[:40].strip()
        rows[number].values |= {"price": price.level, "price_label": label}
        if price.amount:
            currency = currency.rstrip(".")
            sign = _SIGN_BY_CURRENCY.get(currency.upper(), currency)
            rows[number].origin["amount"] = [price.amount, sign]


class PriceLeveller:
    def __init__(
        self, merger: ThreeWayMerger, resolver: CityResolver, all_rows: Iterable[SourceRow]
    ) -> None:
        self.merger, self.resolver = merger, resolver
        self._file_amounts = _group_amounts(row.origin for row in all_rows)
        self._file_medians = {key: median(values) for key, values in self._file_amounts.items()}

    def assign_levels(
        self, city: ResolvedCity, rows: list[SourceRow], unlisted: Collection[Values]
    ) -> None:
        """Set the price of `rows`. If the median moves, also that of the `unlisted` restaurants."""
        if not (listed := [row for row in rows if "amount" in row.origin]):
            return
        others = [stored for stored in unlisted if stored["imported"].get("amount")]
        medians = dict(city.values["usual_prices"])
        named = {row.origin["amount"][1] for row in listed} - {""} or set(medians)
        if len(named) == 1:  # a bare amount is in the city's only currency
            for row in listed:
                row.origin["amount"][1] = min(named)
        amounts = _group_amounts([*(r.origin for r in listed), *(s["imported"] for s in others)])
        stored_amounts = _group_amounts(stored["imported"] for stored in others)
        # A restaurant with a level but no recorded amount counts for the stored median.
        unknown_count = sum(s["price"] is not None for s in unlisted) - len(others)
        for currency in {row.origin["amount"][1] for row in listed}:
            values, old = amounts[currency], medians.get(currency)
            values += [old] * unknown_count if old else []
            if len(values) < _MIN_CITY_AMOUNTS:
                if old and not _is_near(median(stored_amounts.get(currency) or values), old):
                    continue  # `old` came from a larger file
                if len(self._file_amounts.get(currency, ())) > len(values):
                    values = [self._file_medians[currency]]
                elif len(values) == 1 < len(amounts):
                    continue
            if not old or not _is_near(median(values), old):
                medians[currency] = median(values)
        for row in listed:
            amount, currency = row.origin["amount"]
            if currency in medians:
                row.values["price"] = compute_price_level(amount, medians[currency])
            else:
                self.merger.table.add_warning(
                    row.number, "its price has no level: no other is in that currency"
                )
        if medians != city.values["usual_prices"]:
            self.resolver.update_city(city, {"usual_prices": medians})
            self._update_levels(others, medians)

    def _update_levels(self, restaurants: list[Values], medians: dict[str, float]) -> None:
        for stored in restaurants:
            amount, currency = stored["imported"]["amount"]
            if currency in medians and not self.merger.is_edited(stored, "price"):
                new = {"price": compute_price_level(amount, medians[currency])}
                if new["price"] != stored["price"]:
                    self.merger.plan.add_update(Restaurant, stored, new, new)


def _group_amounts(origins: Iterable[Values]) -> Amounts:
    amounts = defaultdict(list)
    for origin in origins:
        if amount := origin.get("amount"):
            amounts[amount[1]].append(amount[0])
    return amounts


def _is_near(one: float, other: float) -> bool:
    return max(one, other) <= _MAX_MEDIAN_DRIFT * min(one, other)
