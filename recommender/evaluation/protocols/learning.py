"""The `learning` protocol: how good is the ranking after a site's first visits?"""

from recommender.evaluation.city import City
from recommender.evaluation.learning_curve import measure_learning_curve
from recommender.evaluation.report import (
    SERVED,
    EvaluationReport,
    ReportPlot,
    ReportSection,
    ReportTable,
)
from recommender.evaluation.running import Run

_ABLATED = "without resta_sim and LightFM"
_DESCRIPTION = (
    "Each row trains on the last visits before the test period, as a retrain does, and measures "
    "the model that would then be serving. After each click of a test visit, that model ranks the "
    "restaurant on which the visit ended. Figures are means over clicks."
)


def evaluate_learning(city: City, run: Run) -> EvaluationReport:
    curve = measure_learning_curve(city, run)
    points, first, last = curve.points, curve.points[0], curve.points[-1]
    table = ReportTable(
        "MRR by training visits",
        {
            f"{p.visit_count:,}": {"MRR": p.mrr, _ABLATED: p.ablated_mrr, "gain": p.ablation_loss}
            for p in points
        },
        heading="training visits",
        highlights_best=False,
    )
    plot = ReportPlot(
        "The learning curve",
        "training visits",
        "MRR",
        lines={
            SERVED: {point.visit_count: point.mrr for point in points[1:]},
            _ABLATED: {point.visit_count: point.ablated_mrr for point in points[1:]},
        },
        levels={"no history": first.mrr},
        log_x=len(points) > 1,
    )
    parts = ReportTable(
        f"MRR added at {curve.parts_visit_count:,} visits",
        {title: {"gain": gain} for title, gain in curve.part_gains.items()},
        "Each row retrains without one part. Parts overlap, so the gains do not add up.",
        heading="part",
        highlights_best=False,
    )
    return EvaluationReport(
        protocol="learning",
        title=f"Learning in {city.name}",
        summary=f"The served ranking has an MRR of {first.mrr.value:.3f} with no history, and of "
        f"{last.mrr.value:.3f} after {last.visit_count:,} visits.",
        facts={
            **city.describe_size(),
            "tested from": city.format_visit_date(city.test_start),
            "visits tested": curve.test_visit_count,
            "clicks tested": curve.test_click_count,
        },
        sections=[
            ReportSection("By amount of history", [_DESCRIPTION, table, plot]),
            ReportSection("What each part adds", [parts]),
        ],
        extra_results={
            "curve": [
                {
                    "visits": point.visit_count,
                    "mrr": point.mrr.value,
                    "mrr_without_lightfm_and_resta_sim": point.ablated_mrr.value,
                }
                for point in points
            ]
        },
    )
