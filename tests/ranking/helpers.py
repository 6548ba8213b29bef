"""Drives visits through the recommender, without a database."""

from dataclasses import replace

from recommender.ranking import Ranker, recommend
from recommender.visit import Action, Step, Visit


def append_step(visit, screen, action, index=0, tag=None):
    """Return `visit` with a click on result `index` of `screen`, modulo the result count."""
    restaurant = screen.results[index % len(screen.results)]
    tag = tag if action in (Action.CUISINE, Action.TAG) else None
    step = Step(action, restaurant, tag, screen.results, screen.suggestions)
    return replace(visit, steps=(*visit.steps, step))


def iter_screens(ranker, entry, clicks):
    """Yield `(visit, screen)` after each of `clicks`, which are arguments of `append_step`."""
    visit = Visit(entry)
    screen = recommend(ranker, visit)
    for click in clicks:
        if screen.results:
            visit = append_step(visit, screen, *click)
            screen = recommend(ranker, visit)
            yield visit, screen


def recommend_places(catalogue, visit, **options):
    screen = recommend(Ranker(catalogue), visit, **options)
    return [catalogue.places[catalogue.row[id_]] for id_ in screen.results]


def recommend_ids(catalogue, *steps, entry=None, **options):
    visit = Visit(steps=steps) if entry is None else Visit(entry, steps)
    return recommend(Ranker(catalogue), visit, **options).results
