"""Writing a report as a self-contained report.html, and as results.json."""

import base64
import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from recommender.evaluation.metrics import Estimate
from recommender.evaluation.report.parts import (
    SERVED,
    Cell,
    EvaluationReport,
    ReportPlot,
    ReportTable,
)
from recommender.evaluation.report.plots import draw_column, draw_plot


def write_report(report: EvaluationReport, output_directory: Path) -> Path:
    """Write both files to `output_directory`, and return the path of report.html."""
    page = _render_page(report)
    results = json.dumps(serialize_report(report), indent=1, ensure_ascii=False, allow_nan=False)
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "results.json").write_text(results + "\n", encoding="utf-8")
    page_path = output_directory / "report.html"
    page_path.write_text(page, encoding="utf-8")
    return page_path


def serialize_report(report: EvaluationReport) -> dict[str, Any]:
    """Return the contents of results.json."""
    sections = [
        {
            "title": section.title,
            "notes": [part for part in section.parts if isinstance(part, str)],
            "tables": [_serialize_table(p) for p in section.parts if isinstance(p, ReportTable)],
            "plots": [_serialize_plot(p) for p in section.parts if isinstance(p, ReportPlot)],
        }
        for section in report.sections
    ]
    results = vars(report) | {"sections": sections} | dict(report.extra_results)
    del results["extra_results"]
    return _to_json_value(results)


def _render_page(report: EvaluationReport) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recommender.evaluation", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(SERVED=SERVED, draw_column=draw_column, draw_plot=draw_plot)
    environment.filters.update(format_cell=_format_cell, to_data_url=_to_data_url)
    environment.tests.update(
        plot=lambda part: isinstance(part, ReportPlot),
        interval=lambda cell: isinstance(cell, Estimate) and math.isfinite(cell.low),
    )
    return environment.get_template("page.html").render(report=report)


def _to_data_url(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _format_cell(cell: Cell, digits: int) -> str:
    if isinstance(cell, str):
        return cell
    number = cell.value if isinstance(cell, Estimate) else cell
    if number is None or not math.isfinite(number):
        return "–"
    return f"{number:,}" if isinstance(number, Integral) else f"{number:,.{digits}f}"


def _serialize_table(table: ReportTable) -> dict[str, Any]:
    printed = {"printed": table.printed} if table.printed else {}
    return {"title": table.title, "note": table.note, "rows": table.rows, **printed}


def _serialize_plot(plot: ReportPlot) -> dict[str, Any]:
    lines = {
        name: [{"x": x, **asdict(y)} for x, y in line.items()] for name, line in plot.lines.items()
    }
    return vars(plot) | {"lines": lines}


def _to_json_value(value: Any) -> Any:
    """Convert `value` recursively. NaN and infinity, which JSON lacks, become null."""
    match value:
        case Estimate():
            return _to_json_value(asdict(value))
        case Mapping():
            return {key: _to_json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [_to_json_value(item) for item in value]
        case np.generic():
            return _to_json_value(value.item())
        case float():
            return round(value, 6) if math.isfinite(value) else None
    return value
