from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from entree.accounts.models import Visitor
from entree.accounts.services import ensure_visitor
from entree.catalogue.models import Tag
from entree.common.exceptions import NotFoundError
from entree.dining.services import (
    StepInput,
    VisitInput,
    get_screen,
    replay_visit,
    start_visit,
    take_step,
)
from entree.visits.history import load_history
from entree.visits.models import Event, Visit
from recommender.visit import Action
from tests.factories import make_city
from tests.loop.factories import populate_city


def list_actions(history):
    return [step.action for step in history.get_visit(0).steps]


def test_take_step_deduplicates_double_tap(town):
    token = start_visit(town, VisitInput()).token
    for action, after in [(Action.NICER, 0), (Action.UNDO, 1), (Action.NICER, 2)]:
        first, second = (take_step(token, StepInput(action, after=after)) for _ in range(2))
        assert first.number == second.number == after + 1
    assert Event.objects.count() == 4


def test_take_step_from_earlier_screen_trains_on_latest_branch(town):
    token = start_visit(town, VisitInput()).token
    take_step(token, StepInput(Action.NICER, after=0))
    presenter = take_step(token, StepInput(Action.QUIETER, after=0))
    assert [step.label for step in presenter.steps] == ["Quieter"]
    assert [step.label for step in get_screen(token, 1).steps] == ["Nicer"]
    assert Event.objects.filter(action="nicer").exists()
    assert list_actions(load_history(town)) == [Action.QUIETER]


def test_take_step_stores_choice_again_after_undo(town):
    token = start_visit(town, VisitInput()).token
    for action, after in [(Action.CHOOSE, 0), (Action.UNDO, 1), (Action.CHOOSE, 0)]:
        take_step(token, StepInput(action, after=after))
    assert Event.objects.filter(action="choose", undone=False).count() == 1


def test_get_screen_requires_owner(town):
    ann, bob = (ensure_visitor(Visitor.Kind.BROWSER, name) for name in ("ann", "bob"))
    token = start_visit(town, VisitInput(), ann, Visit.Channel.SITE).token
    assert get_screen(token, owner_key=ann.key).results
    for other_key in (bob.key, "", None):
        with pytest.raises(NotFoundError):
            get_screen(token, owner_key=other_key)


def test_load_history_excludes_visitor_with_learning_off(town):
    ann = ensure_visitor(Visitor.Kind.BROWSER, "ann")
    take_step(start_visit(town, VisitInput(), ann).token, StepInput(Action.CHOOSE))
    assert len(load_history(town)) == 1
    Visitor.objects.update(learns=False)
    assert len(load_history(town)) == 0


def test_replay_visit_matches_stored_screens(town):
    first = start_visit(town, VisitInput(like="testville:3"))
    second = take_step(first.token, StepInput(Action.LIVELIER))
    replayed = replay_visit(Visit.objects.get())
    assert [screen.label for screen in replayed] == ["Entry", "More lively"]
    for screen, presenter in zip(replayed, (first, second), strict=True):
        assert [listing for listing, _ in screen.results] == [r.listing for r in presenter.results]


@pytest.mark.django_db(transaction=True)
def test_concurrent_duplicates_are_stored_once():
    town = populate_city(make_city(), 12)

    def run_visit(_):
        try:
            start_visit(town, VisitInput(), token="same")
            return take_step("same", StepInput(Action.NICER, key="k")).number
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run_visit, range(8))) == {1}
    assert (Visit.objects.count(), Event.objects.count()) == (1, 2)


def test_state_holds_current_must_haves_of_owner(town):
    visitor = ensure_visitor(Visitor.Kind.CUSTOMER, "ann")
    token = start_visit(town, VisitInput(), visitor).token
    tags = list(Tag.objects.filter(name__in=["Vegan", "Thai"]).order_by("pk"))
    visitor.must_haves.add(*tags)
    state = take_step(token, StepInput(Action.NICER)).state
    assert state.stored_must_haves == tuple(tag.pk for tag in tags)
    assert [event.number for event in state.events] == [0, 1]
