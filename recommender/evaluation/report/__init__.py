"""The report that a protocol returns. `writing` saves it, and needs the `evaluate` extra."""

from recommender.evaluation.report.parts import (
    SERVED,
    Cell,
    EvaluationReport,
    ReportPlot,
    ReportSection,
    ReportTable,
)

__all__ = ["SERVED", "Cell", "EvaluationReport", "ReportPlot", "ReportSection", "ReportTable"]
