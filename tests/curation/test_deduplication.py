import pytest
from django.core.management import call_command
from django_tasks_db.models import DBTaskResult

from entree.accounts.models import Visitor
from entree.catalogue.models import Category, Dish, Tag
from entree.catalogue.vocabulary import find_tag
from entree.common.exceptions import ApplicationError
from entree.curation.deduplication.subjects import CATEGORIES
from entree.curation.merging.vocabulary import (
    CATALOGUE_LINK_MODELS,
    VISITOR_LINK_MODELS,
    merge_tags,
)
from entree.curation.models import Proposal
from entree.curation.tasks import run_deduplication
from entree.dining.services import StepInput, VisitInput, get_screen, start_visit, take_step
from entree.operations.task_queue import requeue_killed_tasks, run_next_task
from entree.visits.models import Event, Visit
from recommender.visit import Action
from tests.factories import make_city, make_restaurant, make_tag

pytestmark = pytest.mark.django_db

CATEGORIES_URL, TAGS_URL = "/admin/tidy/categories/", "/admin/tidy/tags/"


@pytest.fixture
def city():
    return make_city()


@pytest.fixture
def menus(city):
    restaurant = make_restaurant(city, "Corner Table")
    for name in ["Pizza 32 cm", "Pizza 45 cm", "Starters", "STARTER", "<b>HOT DRINKS</b>", "Mains"]:
        category = Category.objects.create(name=name)
        Dish.objects.create(restaurant=restaurant, name=f"From {name}", category=category)
    call_command("tidy")


def submit_decision(client, page, proposal, decision, **changes):
    data = {"proposal": proposal.pk, "name": proposal.name, "members": proposal.members}
    return client.post(page, data | {"decision": decision} | changes, follow=True).text


def test_merge_tags_repoints_every_reference(city):
    kept, duplicate = find_tag("Vegetarian"), make_tag("Vegeterian", facet="diet")
    duplicate.aliases.create(name="Vegitarian")
    duplicate.related.add(find_tag("Indian"), kept)
    both = make_restaurant(city, "Both", [kept, duplicate])
    one = make_restaurant(city, "One", [duplicate])
    make_restaurant(city, "Neither", ["Thai"])
    dish = Dish.objects.create(restaurant=one, name="Dal")
    dish.tags.add(duplicate)
    visitor = Visitor.objects.create(kind="browser", key="someone")
    visitor.must_haves.add(duplicate)
    visitor.tastes.add(duplicate, kept)
    screen = start_visit(city, VisitInput(must=["Vegeterian"], wishes=["Vegeterian"]), visitor)
    top_id = screen.results[0].listing.public_id
    take_step(screen.token, StepInput(Action.TAG, top_id, "Vegeterian"))

    merge_tags(kept, [duplicate])

    assert find_tag("Vegeterian") == find_tag("Vegitarian") == kept
    for tags in (both.tags, one.tags, dish.tags, visitor.must_haves, visitor.tastes):
        assert list(tags.all()) == [kept]
    assert find_tag("Indian") in kept.related.exclude(pk=kept.pk)
    assert Event.objects.exclude(tag=None).get().tag == kept
    visit = Visit.objects.get()
    assert visit.entry["must"] == visit.entry["wishes"] == visit.profile["tags"] == [kept.pk]
    top_id = get_screen(screen.token).results[0].listing.public_id
    after = take_step(screen.token, StepInput(Action.BROWSE, top_id))
    assert after.results
    assert {result.listing.name for result in after.results} <= {"Both", "One"}


def test_merge_tags_handles_every_foreign_key():
    fields = Tag._meta.get_fields(include_hidden=True)
    tables = {field.related_model for field in fields if field.one_to_many}
    links = {*CATALOGUE_LINK_MODELS, *VISITOR_LINK_MODELS}
    assert tables == links | {Event, Tag.related.through, Tag.aliases.field.model}


def test_merge_tags_inherits_only_unset_attributes():
    blank, weighed = make_tag("Snug"), make_tag("Sedate", facet="style", liveliness=-0.2)
    merge_tags(blank, [find_tag("Cosy")])
    merge_tags(weighed, [find_tag("Elegant")])
    assert (find_tag("Cozy").facet, find_tag("Cozy").liveliness) == ("atmosphere", -0.3)
    assert (find_tag("Elegant").facet, find_tag("Elegant").liveliness) == ("style", -0.2)


@pytest.mark.parametrize("kept", ["Vegetarian", "Thai"])
def test_merge_tags_refuses_to_weaken_must_have(kept):
    with pytest.raises(ApplicationError, match="rely on “Vegan”"):
        merge_tags(find_tag(kept), [find_tag("Vegan")])


def test_default_vocabulary_yields_no_proposals():
    call_command("tidy")
    assert not Proposal.objects.exists()


def test_accept_merge_renames_category(curator_client, menus):
    page = curator_client.get(CATEGORIES_URL).text
    assert "Pizza 45 cm" in page
    assert "<b>HOT" not in page
    assert "Pizza 45 cm" not in curator_client.get(CATEGORIES_URL, {"kind": "3"}).text
    proposal = Proposal.objects.get(kind=Proposal.Kind.MERGE)
    assert "into “Pizzas”" in submit_decision(
        curator_client, CATEGORIES_URL, proposal, "merge", name="Pizzas"
    )
    assert CATEGORIES.find_row("Pizza 32 cm") == CATEGORIES.find_row("Pizza 45 cm")
    assert Category.objects.get(name="Pizzas").dishes.count() == 2
    assert "already been decided" in submit_decision(
        curator_client, CATEGORIES_URL, proposal, "merge"
    )


def test_dismissed_proposal_is_not_repeated(curator_client, menus):
    submit_decision(
        curator_client, CATEGORIES_URL, Proposal.objects.get(kind=Proposal.Kind.MERGE), "dismiss"
    )
    call_command("tidy")
    assert "Pizza 45 cm" not in curator_client.get(CATEGORIES_URL).text
    assert Category.objects.count() == 6


@pytest.mark.parametrize(
    "changes", [{"members": []}, {"name": "x" * 121}, {"name": "a\0"}, {"proposal": "9" * 30}]
)
def test_invalid_decision_changes_nothing(curator_client, menus, changes):
    proposal = Proposal.objects.get(kind=Proposal.Kind.MERGE)
    data = {"proposal": proposal.pk, "members": proposal.members, "decision": "merge"} | changes
    assert 'class="error"' in curator_client.post(CATEGORIES_URL, data, follow=True).text
    assert Category.objects.count() == 6


def test_spellings_task_accepts_all_spellings(curator_client, menus):
    for _ in range(2):
        page = curator_client.post(CATEGORIES_URL, {"job": "spellings"}, follow=True).text
    assert "Waiting for the worker" in page
    run_deduplication.call(*DBTaskResult.objects.get().args_kwargs["args"])
    assert CATEGORIES.find_row("Starters").dishes.count() == 2
    assert Category.objects.filter(name__startswith="Pizza").count() == 2


def test_accept_group_tags_selected_members(curator_client, city):
    for region in ("Abruzzo", "Romagna", "Provence"):
        make_restaurant(city, region, [make_tag(f"Cuisine from {region}", facet="cuisine")])
    assert run_deduplication.call("tags", "ngrams") == "Found 1 by character n-grams."
    proposal = Proposal.objects.get(kind=Proposal.Kind.GROUP)
    selected_ids = set(proposal.members) - {find_tag("Cuisine from Provence").pk}
    submit_decision(
        curator_client, TAGS_URL, proposal, "group", name="italian", members=list(selected_ids)
    )
    assert {restaurant.name for restaurant in find_tag("Italian").restaurants.all()} == {
        "Abruzzo",
        "Romagna",
    }
    assert find_tag("Cuisine from Abruzzo").related.get().name == "Italian"


def test_proposals_page_requires_permissions(client, django_user_model):
    client.force_login(django_user_model.objects.create(username="viewer", is_staff=True))
    assert client.get(TAGS_URL).status_code == 403
    assert client.post(CATEGORIES_URL, {"job": "ngrams"}).status_code == 403


def list_pizza_proposals():
    call_command("tidy")
    names = dict(Category.objects.values_list("pk", "name"))
    proposals = Proposal.objects.filter(dismissed=False, name__startswith="Pizza")
    return [[names[pk] for pk in proposal.members] for proposal in proposals]


def test_dismissed_pair_is_not_repeated_in_larger_set(curator_client, menus):
    proposal = Proposal.objects.get(kind=Proposal.Kind.MERGE)
    submit_decision(curator_client, CATEGORIES_URL, proposal, "dismiss")
    Category.objects.create(name="Pizza 50 cm")
    assert list_pizza_proposals() == [["Pizza 32 cm", "Pizza 50 cm"]]


def test_unselected_member_is_not_proposed_again(curator_client, menus):
    unselected = Category.objects.create(name="Pizza 50 cm")
    assert list_pizza_proposals() == [["Pizza 32 cm", "Pizza 45 cm", "Pizza 50 cm"]]
    proposal = Proposal.objects.get(kind=Proposal.Kind.MERGE)
    selected_ids = [pk for pk in proposal.members if pk != unselected.pk]
    submit_decision(curator_client, CATEGORIES_URL, proposal, "merge", members=selected_ids)
    assert list_pizza_proposals() == []


def test_killed_deduplication_task_runs_again(curator_client, menus):
    curator_client.post(CATEGORIES_URL, {"job": "spellings"})
    DBTaskResult.objects.get().claim("killed-worker")
    assert "Working" in curator_client.get(CATEGORIES_URL).text
    requeue_killed_tasks()
    assert run_next_task()
    assert "Last run" in curator_client.get(CATEGORIES_URL).text
    assert CATEGORIES.find_row("Starters").dishes.count() == 2
