from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from recommender.catalogue import Catalogue
from recommender.config import THESIS_SCORES
from recommender.constraints import compute_critique_mask
from recommender.evaluation.baselines.critiquing import SYSTEM_BUILDERS
from recommender.evaluation.baselines.sessions import fit_transition_counts
from recommender.evaluation.city import City
from recommender.evaluation.prefixes import VisitPrefixes
from recommender.evaluation.protocols.diners import evaluate_diners
from recommender.evaluation.protocols.replay import evaluate_replay
from recommender.evaluation.protocols.thesis import protocol
from recommender.evaluation.protocols.thesis.cross_validation import METRICS, split_folds
from recommender.evaluation.protocols.thesis.methods import is_thesis_dataset
from recommender.evaluation.protocols.thesis.protocol import evaluate_thesis
from recommender.evaluation.protocols.thesis.sweeps import rescore_ratings
from recommender.evaluation.report import SERVED, ReportPlot
from recommender.evaluation.report.writing import serialize_report
from recommender.evaluation.running import Run
from recommender.evaluation.simulation import SimulatedDiner, SimulatorConfig, simulate_visit
from recommender.history import History
from recommender.tag_index import TagIndex
from recommender.training.examples import compute_target_rank
from recommender.training.ratings import scrub_history
from recommender.training.validation import InsufficientDataError
from recommender.visit import Action
from tests.evaluation.factories import (
    KEEP_ALL,
    make_catalogue,
    make_history,
    make_timestamp,
    make_visit,
)

RUN = Run(quick=True, workers=1)
CITY = City("Testville", make_catalogue(), make_history(make_catalogue(), visitors=60))
REFERENCES = {SERVED, "popularity", "chance"}


@pytest.mark.slow
def test_thesis_report_has_every_method_metric_and_figure(monkeypatch):
    monkeypatch.setattr(protocol, "is_thesis_dataset", lambda city: True)
    report = evaluate_thesis(CITY, RUN)
    for scope in ("over all restaurants", "over the restaurants rated"):
        classic = report.tables[f"Table 4.4, {scope}"]
        assert set(classic.rows) == {
            "UBCF",
            "CBR",
            "SBCF",
            "OHBCF",
            "SVD++",
            "LightFM",
            *REFERENCES,
        }
        assert classic.columns == list(METRICS)
        assert classic.printed["LightFM"]["AUC"] == 0.9623
        assert set(report.tables[f"Tables 4.1 to 4.3, {scope}"].rows) > {"BPR, hr_sim", *REFERENCES}
        assert set(report.tables[f"AUC with other scores, {scope}"].rows) > REFERENCES
    plots = [part for s in report.sections for part in s.parts if isinstance(part, ReportPlot)]
    assert [plot.title[:10] for plot in plots] == [f"Figure 4.{n}" for n in (2, 3, 4, 5)]
    varied = report.tables["WARP, resta_sim, varied"].rows
    assert varied["the test fold also trains"]["AUC"].value > varied["none"]["AUC"].value


def test_is_thesis_dataset_accepts_only_the_original_log():
    def make_city(name, year):
        return City(
            name,
            make_catalogue(),
            History.of([(1, make_timestamp(year, 1), make_visit())] * 30_000),
        )

    assert is_thesis_dataset(make_city("Chicago", 1998))
    assert not is_thesis_dataset(make_city("Chicago", 2020))
    assert not is_thesis_dataset(make_city("Boston", 1998))


def test_split_folds_tests_each_rating_once():
    ratings = scrub_history(CITY.history, CITY.catalogue, scrubbing=KEEP_ALL)
    folds = split_folds(ratings, CITY.catalogue.tagged, 100, seed=0)
    assert (sum(fold.test.rated for fold in folds) != ratings.rated).nnz == 0
    assert all((fold.train.rated + fold.test.rated != ratings.rated).nnz == 0 for fold in folds)


def test_rescore_ratings_matches_scrubbing_with_those_scores():
    scores = {**THESIS_SCORES, Action.BROWSE: 0.5}
    ratings, expected = (
        scrub_history(CITY.history, make_catalogue(), s, KEEP_ALL) for s in (THESIS_SCORES, scores)
    )
    mask = ratings.rows % 2 == 0
    assert rescore_ratings(ratings.select_entries(mask), CITY, scores).values == pytest.approx(
        expected.values[mask]
    )


def test_cut_splits_the_visits_at_that_time():
    city = replace(CITY, cut=datetime(2020, 3, 1, tzinfo=UTC))
    assert (
        city.get_training_split().history.times.max()
        < make_timestamp(2020, 3)
        <= city.history.times[city.test_start]
    )
    assert (
        city.get_training_split(10).history.times.tolist()
        == city.get_training_split().history.times[-10:].tolist()
    )


def test_replay_ranks_targets_as_validation_does():
    prefixes, ranker = (
        VisitPrefixes.from_test_split(CITY, 100, seed=0),
        CITY.get_training_split().fit_ranker(0),
    )
    target_ids = CITY.catalogue.ids[prefixes.target_rows]
    expected = [
        compute_target_rank(ranker, *pair) for pair in zip(prefixes.visits, target_ids, strict=True)
    ]
    assert prefixes.rank_targets(prefixes.build_served_scorer(ranker), 0).ranks == pytest.approx(
        expected, abs=1
    )


def test_transition_counts_distinguish_critiques():
    visits = [
        make_visit(("cheaper", 0), ("choose", 1)),
        make_visit(("nicer", 0), ("choose", 2)),
    ] * 100
    city = City(
        "Testville", make_catalogue(), History.of((n, n, visit) for n, visit in enumerate(visits))
    )
    prefixes = VisitPrefixes.from_test_split(city, 100, seed=0)
    assert set(
        prefixes.rank_targets(
            fit_transition_counts(city.get_training_split(), prefixes, 0), 0
        ).ranks
    ) == {1}


def test_replay_reports_new_and_returning_visitors_separately():
    report = evaluate_replay(CITY, RUN)
    new, returning = (report.tables[f"{kind} visitors"].rows for kind in ("New", "Returning"))
    assert set(new) > {"tag cosine", "resta_sim", "LightFM", "ALS", "EASE", *REFERENCES}
    assert (
        new[SERVED]["MRR"].cases + returning[SERVED]["MRR"].cases == report.facts["visits tested"]
    )
    assert returning["popularity"]["Coverage@5"] < returning["chance"]["Coverage@5"]


@pytest.mark.slow
def test_replay_depends_on_the_seed_and_not_on_the_workers():
    expected = serialize_report(evaluate_replay(CITY, RUN))
    assert serialize_report(evaluate_replay(CITY, replace(RUN, workers=2))) == expected
    assert serialize_report(evaluate_replay(CITY, replace(RUN, seed=1))) != expected


@pytest.mark.slow
def test_diners_protocol_needs_no_history():
    report = evaluate_diners(replace(CITY, history=History.of([])), RUN)
    table = report.tables["Mean screens"]
    assert table.columns == ["same cuisine", "anywhere"]
    assert table.rows[SERVED]["anywhere"].high < table.rows["chance"]["anywhere"].value


@pytest.mark.parametrize("name", SYSTEM_BUILDERS)
def test_system_satisfies_the_last_critique_and_repeats_no_result(name):
    system, catalogue = SYSTEM_BUILDERS[name](CITY, 0), CITY.catalogue
    for target_id in range(1, 20):
        diner = SimulatedDiner(
            catalogue, target_id, SimulatorConfig(), np.random.default_rng(target_id)
        )
        visit, screens = simulate_visit(system, diner, start_id=0)
        for step, screen in zip(visit.steps, screens[1:], strict=True):
            assert (
                screen.relaxed
                or compute_critique_mask(TagIndex(catalogue), step)[list(screen.results)].all()
            )
        shown = [id_ for screen in screens for id_ in screen.results]
        assert name == SERVED or len(shown) == len(set(shown))


@pytest.mark.parametrize(
    ("evaluate", "city", "message"),
    [
        (evaluate_thesis, replace(CITY, history=History.of([])), "10 diners"),
        (
            evaluate_thesis,
            replace(CITY, history=make_history(make_catalogue(), 12, 1)),
            "120 likes",
        ),
        (evaluate_replay, replace(CITY, history=History.of([])), "30 held-out visits"),
        (evaluate_replay, replace(CITY, cut=datetime(1990, 1, 1, tzinfo=UTC)), "10 diners"),
        (evaluate_replay, replace(CITY, catalogue=Catalogue([], [])), "30 held-out visits"),
        (evaluate_diners, replace(CITY, catalogue=make_catalogue(5)), "10 open restaurants"),
    ],
)
def test_protocol_reports_insufficient_data(evaluate, city, message):
    with pytest.raises(InsufficientDataError, match=message):
        evaluate(city, RUN)
