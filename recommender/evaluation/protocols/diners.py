"""The `diners` protocol: how many screens do simulated diners need to find a restaurant?"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from recommender.evaluation.baselines.critiquing import SYSTEM_BUILDERS
from recommender.evaluation.city import City
from recommender.evaluation.metrics import Estimate, estimate_mean
from recommender.evaluation.report import (
    SERVED,
    EvaluationReport,
    ReportPlot,
    ReportSection,
    ReportTable,
)
from recommender.evaluation.running import Run
from recommender.evaluation.simulation import (
    MAX_SCREENS,
    SIMULATOR_CONFIGS,
    SearchTask,
    System,
    count_screens,
    sample_logged_tasks,
    sample_random_tasks,
)
from recommender.history import History
from recommender.training.validation import MIN_VALIDATION_CASES, InsufficientDataError

_MIN_RESTAURANTS = 10
_MAX_PLOTTED_SCREENS = 15
_LOGGED, _SAME_CUISINE, _ANYWHERE, _UNTRAINED = "logged", "same cuisine", "anywhere", "no history"
_WORKLOAD_DESCRIPTIONS = {
    _LOGGED: "the first and last restaurant of later visits that used a critique",
    _SAME_CUISINE: "two random restaurants, of one cuisine where there are two",
    _ANYWHERE: "two random restaurants",
    _UNTRAINED: "the same, before any system has learned anything",
}
_DESCRIPTION = (
    "A simulated diner starts from one restaurant, wants another, and answers each screen of five "
    f"with one click. Giving up counts as {MAX_SCREENS} screens. Every system meets the same "
    "diners."
)
_BASELINES_NOTE = (
    "The other systems are rebuilt from their descriptions. All obey a critique through the same "
    "filter and show nothing twice, but remember only the last critique and suggest no tags."
)
_LIMITATIONS = (
    "These diners are a model of people, built alongside the served ranking. They know exactly "
    "what they want, and judge it by a noisy view of the axes that the ranking uses. The figures "
    "compare systems; they do not predict how many screens a person needs."
)


class _Condition(NamedTuple):
    workload: str
    simulator: str = "ordinary"  # a key of SIMULATOR_CONFIGS


type _ScreenCounts = Mapping[str, Mapping[_Condition, np.ndarray]]  # by system; one count per task


def evaluate_diners(city: City, run: Run) -> EvaluationReport:
    """Simulate the same diners on each system. `city` needs no history."""
    task_count = city.limit_case_count(100 if run.quick else 1_000)
    workloads = _sample_workloads(city, task_count, run.seed)
    training = city.get_training_split(run.max_training_visits)
    by_workload = {workload: _Condition(workload) for workload in workloads}
    by_simulator = {name: _Condition(_ANYWHERE, name) for name in SIMULATOR_CONFIGS}
    tasks = dict.fromkeys(by_simulator.values(), workloads[_ANYWHERE][: task_count // 2])
    tasks |= {condition: workloads[workload] for workload, condition in by_workload.items()}
    jobs = {
        name: partial(_simulate_system, build_system, training, tasks, run.seed)
        for name, build_system in SYSTEM_BUILDERS.items()
    }
    counts = run.execute_jobs("Diners", jobs)

    legend = " ".join(
        f"{name.capitalize()}: {_WORKLOAD_DESCRIPTIONS[name]} ({len(workload):,})."
        for name, workload in workloads.items()
    )
    main_table = _build_mean_table("Mean screens", counts, by_workload)
    main_table = replace(main_table, note=legend, chart_column=_ANYWHERE)
    simulator_table = _build_mean_table("Mean screens by temperament", counts, by_simulator)
    plots = [_plot_success_rate(counts, condition) for condition in by_workload.values()]
    sections = [
        ReportSection(
            "Screens to find the place", [_DESCRIPTION, main_table, _BASELINES_NOTE, _LIMITATIONS]
        ),
        ReportSection("Temperaments", [simulator_table]),
        ReportSection("Found by each screen", plots),
    ]
    facts = city.describe_size() | {"trained on": len(training.history)}
    title = f"Simulated diners in {city.name}"
    return EvaluationReport("diners", title, _format_summary(counts), facts, sections)


def _sample_workloads(city: City, task_count: int, seed: int) -> dict[str, list[SearchTask]]:
    catalogue = city.catalogue
    chain_count = len({place.chain or place.id for place in catalogue.places})
    if chain_count < _MIN_RESTAURANTS:
        raise InsufficientDataError(
            f"Simulated diners need {_MIN_RESTAURANTS} open restaurants, a chain counting once, "
            f"and the city has {chain_count}."
        )
    _, test_history = city.history.split_at(city.test_start)
    logged_tasks = sample_logged_tasks(catalogue, test_history, task_count, seed)
    workloads = {_LOGGED: logged_tasks} if len(logged_tasks) >= MIN_VALIDATION_CASES else {}
    workloads[_SAME_CUISINE] = sample_random_tasks(catalogue, task_count, same_cuisine=1, seed=seed)
    workloads[_ANYWHERE] = sample_random_tasks(catalogue, task_count, seed=seed)
    if city.test_start:
        workloads[_UNTRAINED] = workloads[_ANYWHERE]
    return workloads


def _simulate_system(
    build_system: Callable[[City, int], System],
    training: City,
    tasks_by_condition: Mapping[_Condition, list[SearchTask]],
    seed: int,
) -> dict[_Condition, np.ndarray]:
    trained = build_system(training, seed)
    untrained = build_system(replace(training, history=History.of([])), seed)
    return {
        condition: count_screens(
            untrained if condition.workload == _UNTRAINED else trained,
            training.catalogue,
            tasks,
            SIMULATOR_CONFIGS[condition.simulator],
            seed,
        )
        for condition, tasks in tasks_by_condition.items()
    }


def _build_mean_table(
    title: str, counts: _ScreenCounts, columns: Mapping[str, _Condition]
) -> ReportTable:
    rows = {
        system: {
            name: estimate_mean(counts[system][condition]) for name, condition in columns.items()
        }
        for system in counts
    }
    return ReportTable(title, rows, heading="system", digits=2, lower_is_better=list(columns))


def _plot_success_rate(counts: _ScreenCounts, condition: _Condition) -> ReportPlot:
    def build_line(screen_counts: np.ndarray) -> dict[float, Estimate]:
        limits = range(1, _MAX_PLOTTED_SCREENS + 1)
        return {limit: estimate_mean(screen_counts <= limit) for limit in limits}

    lines = {system: build_line(counts[system][condition]) for system in counts}
    return ReportPlot(condition.workload.capitalize(), "screens", "share who have found it", lines)


def _format_summary(counts: _ScreenCounts) -> str:
    means = {system: counts[system][_Condition(_ANYWHERE)].mean() for system in counts}
    best = min((system for system in means if system != SERVED), key=means.__getitem__)
    return (
        f"Between two random restaurants, simulated diners need {means[SERVED]:.2f} screens with "
        f"the served ranking, and {means[best]:.2f} with the best other system ({best})."
    )
