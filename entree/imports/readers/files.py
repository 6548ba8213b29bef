"""Choose a reader from a file's content, since file names are unreliable."""

import codecs
import math
import re

from entree.common.exceptions import ApplicationError
from entree.imports.options import ImportOptions
from entree.imports.readers.delimited import read_delimited
from entree.imports.readers.records import read_records
from entree.imports.readers.table import HeaderScorer, RawTable, check_size

_ENCODING_PRIORITY = {"utf_8": 0, "utf_16": 1, "cp1252": 2, "latin_1": 3}
_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF",
    b"<": "XML or HTML",
}
_JSON = re.compile(r"[\s\x1e]*(\{|\[\s*[\[\]{])")
_FENCE_OR_COMMENT = re.compile(r"\s*(```\w*|// [^\r\n]*)(?=[\r\n])")


def read_table(content: bytes, options: ImportOptions, score: HeaderScorer) -> RawTable:
    check_size(len(content))
    if is_workbook(content):
        # Imported here to keep openpyxl out of web processes.
        from entree.imports.readers.workbook import read_workbook  # noqa: PLC0415

        return read_workbook(content, options.sheet, score)
    for signature, description in _UNSUPPORTED_FORMATS.items():
        if content.startswith(signature):
            raise ApplicationError(f"This is {description}. Give CSV, XLSX, JSON Lines or GeoJSON.")
    text, encoding = _decode_text(content, options.encoding)
    if opening := _FENCE_OR_COMMENT.match(text):
        text = text[opening.end() :].rstrip().removesuffix("\n```")
    if _JSON.match(text):
        return read_records(text, encoding)
    return read_delimited(text, encoding, score)


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def _decode_text(content: bytes, encoding: str) -> tuple[str, str]:
    from charset_normalizer import from_bytes  # noqa: PLC0415 - 2 MB that few web processes need

    try:
        allowed = [codecs.lookup(encoding).name.removesuffix("-sig")] if encoding else None
    except (LookupError, ValueError) as error:
        raise ApplicationError(f"“{encoding}” is not an encoding. Try utf-8 or cp1250.") from error
    # The library ranks text such as "™,€€€" as noise, so prefer the strictest valid encoding.
    matches = from_bytes(
        content, cp_isolation=allowed or list(_ENCODING_PRIORITY), threshold=math.inf
    )
    match = min(matches, key=lambda match: _ENCODING_PRIORITY.get(match.encoding, 0), default=None)
    if match is None:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise ApplicationError(
            f"The file is not text in {tried}. Name its encoding with --encoding."
        )
    return str(match), match.encoding.replace("_", "-")
