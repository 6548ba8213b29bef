"""Parse text, null markers, booleans, ids and lists in a cell."""

import ast
import html
import json
import re
import unicodedata
import warnings
from contextlib import suppress
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.utils.html import strip_tags

from entree.common.text import normalize_name


class CellError(ValueError):
    """An invalid cell. The message is the predicate of a sentence: "is not a price"."""


_ANSI_CODES = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff\ud800-\udfff]")
# A spreadsheet may split a cell at a semicolon, tab or line break, and evaluate what follows.
_FORMULA_START = re.compile(r"""((?:^|[;\t\r\n])[" ]*)(?='*[=+\-@])""")
_FORMULA_ESCAPE = re.compile(r"""((?:^|[;\t\r\n])[" ]*)'(?='*[=+\-@])""")
# "Nan" and "None" are names too, so a name is missing only in these exact spellings.
_NULL_MARKERS = {
    *("-", "--", "---", "–", "—", "?", "??", ".", "N/A", "n/a", "NULL", "null", "NaN", "nan"),
    *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "\\N", "<NA>"),
}
_NULL_WORDS = {marker.casefold() for marker in _NULL_MARKERS} | {
    *("na", "n.a.", "n/d", "nat", "nil", "none", "unknown", "undefined", "missing", "(blank)"),
    *("tbd", "tba", "k.a.", "[]", "not available", "not applicable", "no data", "(null)"),
    *("not rated", "unrated", "no rating", "not specified", "unspecified"),
}
_TRUE_WORDS = {
    *("yes", "y", "true", "t", "1", "1.0", "x", "✓", "✔", "✅"),
    *("ja", "oui", "si", "sí", "wahr", "vrai"),
}
_FALSE_WORDS = {"no", "n", "false", "f", "0", "0.0", "✗", "❌", "nein", "non", "falsch", "faux"}
_ENTITY = re.compile(r"&(#\d{1,7}|#x[\da-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_HTML_TAG = re.compile(r"(?i)</[a-z]\w*>|<(?:br|p|li|div|img|span|font|strong|em)\b[^<>]*>|<[biu]>")
_HTML_BREAK = re.compile(r"(?i)</?(?:br|p|li|div|tr|h\d)\b[^<>]*>")
_HTML_CODE = re.compile(r"(?is)<(script|style)\b.*?(</\1>|\Z)")
_BOOLEAN_ITEM = re.compile(r"(?i)(?:u(?='))?['\"]?(.+?)['\"]?: ?['\"]?(true|false|none|null)'?")
_LIST_SEPARATORS = re.compile(r"[,;|\n、，](?![^()]{0,80}\))| / (?=[^ ]+(?: / |$))")


def clean_cell(cell: str) -> str:
    """Remove invisible characters, extra spaces and the quote that `escape_formula` adds."""
    if "'" in cell:
        cell = _FORMULA_ESCAPE.sub(r"\1", cell)
    if not cell.isprintable() or "  " in cell:
        lines = _INVISIBLE.sub("", _ANSI_CODES.sub("", cell)).splitlines()
        cell = "\n".join(" ".join(line.split()) for line in lines)
    cell = cell.strip()
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def escape_formula(cell: Any) -> Any:
    """Insert a quote wherever a spreadsheet would evaluate part of `cell` as a formula."""
    return _FORMULA_START.sub(r"\1'", cell.strip()) if isinstance(cell, str) else cell


def join_lines(cell: str) -> str:
    return " ".join(cell.split()) if "\n" in cell else cell


def is_missing(cell: str, *, is_name: bool = False) -> bool:
    return cell in _NULL_MARKERS if is_name else len(cell) < 15 and cell.casefold() in _NULL_WORDS


def parse_id(cell: str) -> str:
    """Undo a spreadsheet's formatting of an id: 1200.0, 1,200 and 1.2E+03 give 1200."""
    text = unicodedata.normalize("NFKC", cell)
    if number := re.fullmatch(r"(?i)(\d)\.(\d+)E\+(\d\d?)", text, re.ASCII):
        exponent = int(number[3])
        if exponent > max(len(number[2]), 5) or number[2][exponent:].strip("0"):
            raise CellError("is an id that a spreadsheet has rounded; format the column as text")
        return number[1] + number[2].ljust(exponent, "0")[:exponent]
    if re.fullmatch(r"(\d+|\d{1,3}([, ]\d{3})+)(\.0)?", text, re.ASCII):
        return re.sub(r"[, ]|\.0$", "", text)
    return join_lines(cell)


def parse_boolean(cell: str) -> bool:
    word = cell.casefold()
    if word not in _TRUE_WORDS and word not in _FALSE_WORDS:
        raise CellError("is neither yes nor no")
    return word in _TRUE_WORDS


def is_boolean(cell: str) -> bool:
    return cell.casefold() in _TRUE_WORDS or cell.casefold() in _FALSE_WORDS


def convert_html(text: str) -> str:
    """Return `text` as plain text, with a line for each HTML block."""
    if "<" in text and _HTML_TAG.search(text):
        text = _HTML_BREAK.sub("\n", _HTML_CODE.sub("", text[:20_000]))
        with suppress(SuspiciousOperation):  # raised for deeply nested tags
            text = strip_tags(text)
        text = "\n".join(filter(None, clean_cell(text).splitlines()))
    if "&" in text:  # `html.unescape` alone would decode "Fish&notes", which has no semicolon
        text = clean_cell(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    return text


def parse_literal(cell: str) -> list[Any] | dict[Any, Any] | None:
    """Return the list or dict that `cell` holds in JSON or Python syntax, or else None."""
    if cell[:1] + cell[-1:] in ("[]", "{}") and len(cell) < 100_000:
        for parse in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                value = parse(cell)
                return value if isinstance(value, list | dict) else None
    return None


def parse_list(cell: str) -> list[str]:
    """Return the distinct names in `cell`: a delimited or literal list, or a dict's true keys."""
    items = parse_literal(cell)
    if not isinstance(items, list):
        items = _LIST_SEPARATORS.split(cell[1:-1] if cell[0] + cell[-1] in ("[]", "{}") else cell)
        items = [item.strip(' "') for item in items]
        if cell[0] == "{" and any(pairs := [_BOOLEAN_ITEM.fullmatch(item) for item in items]):
            items = [pair[1] for pair in pairs if pair and pair[2].lower() == "true"]
    names = (join_lines(clean_cell(_get_label(item))) for item in items)
    usable = (name for name in names if name and not is_missing(name))
    return list({normalize_name(name): name for name in usable}.values())


def format_list(names: list[str]) -> str:
    """Return a cell from which `parse_list` gives `names`."""
    joined = ", ".join(names)
    if not joined or parse_list(joined) == names:
        return joined
    return json.dumps(names, ensure_ascii=False)


def _get_label(item: Any) -> str:
    """Return the name in a list item: text, an object, or a `[title, alias]` pair."""
    if isinstance(item, dict):
        item = next((item[key] for key in ("title", "name", "label", "text") if key in item), None)
    elif isinstance(item, list | tuple):
        item = item[0] if item else None
    return str(item) if isinstance(item, str | int | float) else ""
