"""Parse several dishes in one cell: "2 x Naan, 1 x Dal"."""

import re
from collections.abc import Collection
from typing import Any

from entree.imports.parsers.numbers import parse_number
from entree.imports.parsers.text import (
    CellError,
    clean_cell,
    convert_html,
    join_lines,
    parse_literal,
)

type Basket = list[tuple[str, int]]

_COUNT = r"(\d{1,9}) ?(?:[xX]\s|[×*]\s?)"
_COUNT_FIRST = re.compile(_COUNT + "(.+)")
_COUNT_LAST = re.compile(r"(.+?) (?:\(?[x×] ?(\d{1,9})\)?)")
_BEFORE_COUNT = re.compile(r"[,;|\n]\s*(?=\d{1,9} ?(?:[xX]\s|[×*]))")


class BasketParser:
    """Parses a cell into `(dish_name, quantity)` pairs, with the separator that `cells` use."""

    def __init__(self, cells: Collection[str]) -> None:
        # If every item starts with a count, a comma that no count follows is part of a name.
        self.has_counts = sum(bool(_COUNT_FIRST.match(cell)) for cell in cells) > 0.95 * len(cells)
        separator = next((mark for mark in "\n|;" if any(mark in cell for cell in cells)), ",")
        self.separator_pattern = re.compile(re.escape(separator) + r"(?![^()]{0,80}\))")

    def __str__(self) -> str:
        return "several dishes in a cell"

    def __call__(self, cell: str) -> Basket:
        items = parse_literal(cell := convert_html(cell))
        if not isinstance(items, list):
            items = (_BEFORE_COUNT if self.has_counts else self.separator_pattern).split(cell)
        lines = [_parse_item(item) for item in items if item is not None]
        if not (basket := [(name[:200], quantity) for name, quantity in lines if name]):
            raise CellError("holds no dish")
        return basket


def is_basket_column(cells: Collection[str]) -> bool:
    matches = (_COUNT_FIRST.match(cell) or cell[0] + cell[-1] == "[]" for cell in cells)
    return 2 * sum(map(bool, matches)) > len(cells)


def parse_quantity(cell: str) -> int:
    """Parse a count. A weight or a fraction, such as 0.75, counts as one portion."""
    text = re.sub(r"(?i)^[x×] ?| ?([x×]|pcs?\.?|ea)$", "", cell)
    text, is_weight = re.subn(r"(?i) ?(k?g|lbs?|oz)$", "", text)
    quantity = parse_number(text, 0.001, 1000)
    return int(quantity) if quantity.is_integer() and not is_weight else 1


def _parse_item(item: Any) -> tuple[str, int]:
    if isinstance(item, dict):
        name = next((item[key] for key in ("dish", "name", "item", "title") if item.get(key)), "")
        count = next((item[key] for key in ("quantity", "qty", "count") if key in item), 1)
        return join_lines(clean_cell(str(name))), parse_quantity(str(count))
    text = join_lines(clean_cell(str(item))).strip(" ,;")
    if match := _COUNT_FIRST.fullmatch(text):
        return match[2].strip(), parse_quantity(match[1])
    if match := _COUNT_LAST.fullmatch(text):
        return match[1], parse_quantity(match[2])
    return text, 1
