"""The clustering report: food, drink and other, on model-labelled lists."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string

from entree.common.text import normalize_name
from recommender.deduplication.evaluation import CLASSES, SEED_COUNT, score_clustering
from recommender.deduplication.vectorizers import NameVectorizer


def write_report(vectorizers: Sequence[NameVectorizer], output_directory: Path) -> Path:
    """Write report.html and results.json, and return the path of report.html."""
    output_directory.mkdir(parents=True, exist_ok=True)
    labels_path = settings.BASE_DIR / "fixtures" / "tidying" / "labelled.toml"
    labelled_lists = tomllib.loads(labels_path.read_text(encoding="utf-8"))
    results = [
        _evaluate_list(list_name, names_by_class, vectorizer)
        for list_name, names_by_class in labelled_lists.items()
        for vectorizer in vectorizers
    ]
    metadata = {"labels": "model-labelled", "classes": CLASSES, "seeds": SEED_COUNT}
    results_json = json.dumps(metadata | {"results": results}, ensure_ascii=False)
    (output_directory / "results.json").write_text(results_json + "\n", encoding="utf-8")
    context = metadata | {"results": [_add_plot_data(result) for result in results]}
    report_path = output_directory / "report.html"
    report_path.write_text(render_to_string("tidying/report.html", context), encoding="utf-8")
    return report_path


def _evaluate_list(
    list_name: str, names_by_class: dict[str, str], vectorizer: NameVectorizer
) -> dict[str, Any]:
    """`names_by_class` maps each of `CLASSES` to comma-separated names."""
    labels_by_name = {
        name.strip(): label
        for label, class_name in enumerate(CLASSES)
        for name in names_by_class[class_name].split(",")
    }
    names, labels = list(labels_by_name), list(labels_by_name.values())
    scores = score_clustering([normalize_name(name) for name in names], labels, vectorizer)
    return {
        "list": list_name,
        "method": vectorizer.name,
        **asdict(scores),
        "names": names,
        "actual": labels,
    }


def _add_plot_data(result: dict[str, Any]) -> dict[str, Any]:
    plots = {
        title: [
            (x, y, CLASSES[label], name)
            for (x, y), label, name in zip(result["points"], labels, result["names"], strict=True)
        ]
        for title, labels in {
            "As labelled": result["actual"],
            "As clustered": result["predicted"],
        }.items()
    }
    return result | {"plots": plots, "rows": list(zip(CLASSES, result["confusion"], strict=True))}
