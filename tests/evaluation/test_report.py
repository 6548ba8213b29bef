import base64
import json
import re

import numpy as np
import pytest

from recommender.evaluation.metrics import Estimate, estimate_mean
from recommender.evaluation.report import (
    SERVED,
    EvaluationReport,
    ReportPlot,
    ReportSection,
    ReportTable,
)
from recommender.evaluation.report.writing import write_report

MARKUP = "<script>$\\frac{$</script>"
GOOD, POOR = Estimate(0.8, 0.7, 0.9, 40), Estimate(0.2, 0.1, 0.3, 40)
TABLE = ReportTable(
    MARKUP,
    {
        SERVED: {"AUC": GOOD, "RMSE": GOOD, "cases": np.int64(1234)},
        MARKUP: {"AUC": POOR, "RMSE": POOR, "list": MARKUP},
        "unmeasured": {"AUC": estimate_mean([])},
    },
    note=MARKUP,
    lower_is_better=["RMSE"],
    chart_column="AUC",
    printed={SERVED: {"AUC": 0.96}},
)
PLOT = ReportPlot(MARKUP, MARKUP, "AUC", {MARKUP: {1: POOR, 8: GOOD}}, {SERVED: GOOD}, log_x=True)
REPORT = EvaluationReport(
    "test", MARKUP, MARKUP, {MARKUP: MARKUP}, [ReportSection(MARKUP, [MARKUP, TABLE, PLOT])]
)


@pytest.fixture(scope="module")
def page_path(tmp_path_factory):
    return write_report(REPORT, tmp_path_factory.mktemp("report") / "new" / "directory")


def test_write_report_escapes_text_in_the_page_and_its_plots(page_path):
    html = page_path.read_text()
    plots = [base64.b64decode(svg).decode() for svg in re.findall(r'base64,([^"]+)', html)]
    assert len(plots) == 2
    assert all("&lt;script&gt;" in text and "<script" not in text for text in (html, *plots))


def test_page_references_no_other_file(page_path):
    urls = re.findall(r'(?:src|href)="(.{1,5})', page_path.read_text())
    assert urls
    assert all(url.startswith(("data:", "#")) for url in urls)


def test_page_shows_the_best_value_the_interval_and_the_published_value(page_path):
    html = page_path.read_text()
    assert re.findall("<strong>(.*?)</strong>", html) == ["0.800", "0.200"]
    assert "±0.100" in html
    assert "printed 0.960" in html


def test_json_holds_the_same_values_and_null_for_nan(page_path):
    (section,) = json.loads(page_path.with_name("results.json").read_text())["sections"]
    rows = section["tables"][0]["rows"]
    assert rows[SERVED]["AUC"] == {"value": 0.8, "low": 0.7, "high": 0.9, "cases": 40}
    assert rows[SERVED]["cases"] == 1234
    assert rows["unmeasured"]["AUC"]["value"] is None
    assert [point["x"] for point in section["plots"][0]["lines"][MARKUP]] == [1, 8]


def test_write_report_is_deterministic(page_path, tmp_path):
    assert write_report(REPORT, tmp_path).read_bytes() == page_path.read_bytes()
