"""Generates a large invented site: three years of visits, most of them to a few cities."""

import json
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate, product
from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.db import connection
from django.db.models import Max
from django.utils import timezone
from tqdm import tqdm

from entree.accounts.models import SavedPlace, User, Visitor
from entree.accounts.services import ensure_account_visitor
from entree.catalogue import models
from entree.catalogue.invalidation import publish_batch
from entree.common.db import insert_rows
from entree.common.text import normalize_name
from entree.curation.dashboard.statistics import refresh_statistics
from entree.curation.models import Merge, Proposal, StaleDay
from entree.experiments.models import Enrollment, Experiment
from entree.guide.models import DailyClicks, EditorialList, ListEntry
from entree.imports.models import ImportRun, Upload
from entree.imports.presenters import describe_report
from entree.imports.report import ImportReport, RowOutcome
from entree.learning.models import ModelVersion, TrainingState
from entree.visits.models import Event, FailedSearch, Order, OrderLine, Visit
from recommender.axes import CRITIQUES

USERNAME = "benchmark"
_EVENTS_PER_VISIT, _DAY_COUNT, _VISITS_PER_VERSION, _DISHES_PER_MENU = 5, 1095, 400, 50
_CLICKS = [action.value for action in CRITIQUES] + ["browse"] * 6
_WORDS = ["".join(parts).title() for parts in product(["ba", "ko", "li", "mu", "ren"], repeat=4)]
_ESTIMATES = json.dumps({"liveliness": {"value": 0.3, "confidence": 0.5, "evidence": []}})

type Row = dict[str, Any]


@dataclass(frozen=True)
class SiteSize:
    """The largest city has half the restaurants, and at this size an eighth of the visits."""

    cities: int = 2_000
    restaurants: int = 100_000
    dishes: int = 100_000
    visits: int = 500_000
    visitors: int = 200_000
    orders: int = 300_000
    log_rows: int = 50_000  # each of users, failed searches, clicks on links and admin changes
    names: int = 2_000  # each of tags, categories, proposals, merges and imports
    longest_menu: int = 1_000
    saved_places: int = 500
    list_entries: int = 100  # and the number of lists


def generate_site(size: SiteSize) -> None:
    """Fill an empty database. The superuser `USERNAME` is also its most frequent diner."""
    site = _SiteGenerator(size)
    site.generate_catalogue()
    site.generate_visits()
    site.generate_orders()
    site.generate_guide()
    site.generate_admin_records()


def count_recent_visits() -> None:
    """Count the last 90 days for the dashboard. All three years would take several minutes."""
    refresh_statistics(timeout=0)  # marks every day as stale
    StaleDay.objects.filter(day__lt=timezone.now() - timedelta(days=90)).delete()
    refresh_statistics(timeout=3600)


class _SiteGenerator:
    def __init__(self, size: SiteSize) -> None:
        self.size, self.random, self.now = size, random.Random(0), timezone.now()
        self.user = User.objects.create_superuser(USERNAME)
        self.diner = ensure_account_visitor(self.user)

    def generate_catalogue(self) -> None:
        size = self.size
        cities = (
            {"name": f"Town {index}", "slug": f"town-{index}", "time_zone": "Europe/Vienna"}
            for index in range(size.cities)
        )
        self.city_ids = _insert_dicts(models.City, cities)
        self.main_city_id, *town_ids = self.city_ids
        city_ids = [
            town_ids[index // 2 % len(town_ids)] if index % 2 else self.main_city_id
            for index in range(size.restaurants)
        ]
        rows = (self._make_restaurant(*item) for item in enumerate(city_ids))
        self.restaurant_ids = _insert_dicts(models.Restaurant, rows)
        self.ids_by_city: dict[int, list[int]] = {}
        for restaurant_id, city_id in zip(self.restaurant_ids, city_ids, strict=True):
            self.ids_by_city.setdefault(city_id, []).append(restaurant_id)
        tag_ids = list(models.Tag.objects.values_list("pk", flat=True))
        tagged_ids = self.restaurant_ids[:-2]  # the last two are gaps in the data
        links = ((pk, tag) for pk in tagged_ids for tag in self.random.sample(tag_ids, 6))
        insert_rows(models.RestaurantTag, ["restaurant_id", "tag_id"], links)
        inferences = ((pk, "", _ESTIMATES, "{}", "") for pk in self.restaurant_ids)
        columns = ["restaurant_id", "input_digest", "axes", "tags", "terms"]
        insert_rows(models.Inference, columns, inferences)
        names = [self._make_name(index) for index in range(size.names)]
        self.tag_ids = _insert_dicts(models.Tag, names)
        self.category_ids = _insert_dicts(models.Category, names)
        _insert_dicts(models.Dish, map(self._make_dish, range(size.longest_menu + size.dishes)))
        publish_batch(models.Batch.objects.create(label="invented"), self.city_ids)

    def generate_visits(self) -> None:
        size = self.size
        visitors = ({"kind": "browser", "key": str(index)} for index in range(size.visitors))
        self.visitor_ids = [self.diner.pk, *_insert_dicts(Visitor, visitors)]
        weights = list(accumulate(1 / rank for rank in range(1, len(self.ids_by_city) + 1)))
        city_ids = self.random.choices(list(self.ids_by_city), cum_weights=weights, k=size.visits)
        city_ids[-1] = self.main_city_id
        visits = [self._make_visit(*item) for item in enumerate(city_ids)]
        self._enroll_visits([visit for visit in visits if visit["city_id"] == self.main_city_id])
        visit_ids = _insert_dicts(Visit, visits)
        events = (
            event
            for index, (pk, city_id) in enumerate(zip(visit_ids, city_ids, strict=True))
            for event in self._iter_events(index, pk, self.ids_by_city[city_id])
        )
        _insert_dicts(Event, events)

    def generate_orders(self) -> None:
        dishes = list(models.Dish.objects.order_by("pk").values_list("pk", "restaurant"))
        ordered = self.random.choices(dishes, k=self.size.orders)
        orders = (
            {
                "restaurant_id": restaurant_id,
                "ref": str(index),
                "visitor_id": self._choose_visitor_id(index),
                "placed_at": self._format_time(index / len(ordered)),
                "suggestions": None if index % 3 else 5,
                "total": 10 + index % 40,
            }
            for index, (_, restaurant_id) in enumerate(ordered)
        )
        lines = (
            {"order_id": pk, "dish_id": dish_id, "suggested": pk % 6 == 0}
            for pk, (dish_id, _) in zip(_insert_dicts(Order, orders), ordered, strict=True)
        )
        _insert_dicts(OrderLine, lines)

    def generate_guide(self) -> None:
        size, local_ids = self.size, self.ids_by_city[self.main_city_id]
        saved_ids, listed_ids = local_ids[: size.saved_places], local_ids[: size.list_entries]
        _insert_dicts(
            SavedPlace, ({"visitor_id": self.diner.pk, "restaurant_id": pk} for pk in saved_ids)
        )
        common = {"city_id": self.main_city_id, "is_published": True}
        lists = (
            common | {"title": f"List {index}", "slug": f"list-{index}"}
            for index in range(size.list_entries)
        )
        entries = (
            {"editorial_list_id": list_id, "restaurant_id": pk, "blurb": "An invented blurb."}
            for list_id, pk in product(_insert_dicts(EditorialList, lists), listed_ids)
        )
        _insert_dicts(ListEntry, entries)
        clicks = (
            {"restaurant_id": pk, "day": self._choose_day(), "link": "website"}
            for pk in self.restaurant_ids[: size.log_rows]
        )
        _insert_dicts(DailyClicks, clicks)

    def generate_admin_records(self) -> None:
        rows, names = range(self.size.log_rows), range(self.size.names)
        _insert_dicts(User, ({"username": f"diner-{index}@example.org"} for index in rows))
        searches = ({"words": f"dish {index % 9000}", "day": self._choose_day()} for index in rows)
        _insert_dicts(FailedSearch, ({"city_id": self.main_city_id} | row for row in searches))
        change = {"user_id": self.user.pk, "action_flag": CHANGE, "change_message": "Hidden."}
        _insert_dicts(LogEntry, (change | {"object_repr": f"Place {index}"} for index in rows))
        for subject, ids in (("tags", self.tag_ids), ("categories", self.category_ids)):
            members = (json.dumps([ids[index - 1], ids[index]]) for index in names)
            proposal = {"subject": subject, "kind": Proposal.Kind.MERGE, "name": "Invented"}
            _insert_dicts(Proposal, (proposal | {"members": pair} for pair in members))
        merge = {"kind": "tag", "duplicate_ids": "[]", "summary": "Merged.", "status": "merged"}
        _insert_dicts(Merge, (merge | {"kept_id": pk} for pk in self.tag_ids))
        tombstone = {"kind": "restaurant", "city_id": self.main_city_id, "values": "{}"}
        _insert_dicts(models.Tombstone, (tombstone | self._make_name(index) for index in names))
        trainings = [{"city_id": pk, "kind": "restaurants"} for pk in self.city_ids]
        _insert_dicts(TrainingState, trainings)
        _insert_dicts(ModelVersion, (row | {"status": "retired"} for row in trainings * 5))
        report = ImportReport("restaurants")
        for index in rows:
            report.add_entry(index, self.random.choice(list(RowOutcome)), f"Place {index}")
        upload = {"kind": "restaurants", "name": "invented.csv", "is_small": False, "state": "done"}
        upload["report"] = json.dumps(describe_report(report))
        _insert_dicts(Upload, (upload for _ in range(self.size.list_entries)))
        batches = ({"label": "invented", "published_at": self._format_time(1)} for _ in names)
        run = {"kind": "restaurants", "file_name": "invented.csv", "row_count": len(rows)}
        runs = (run | {"batch_id": pk} for pk in _insert_dicts(models.Batch, batches))
        _insert_dicts(ImportRun, runs)

    def _enroll_visits(self, visits: list[Row]) -> None:
        """Run an experiment in the largest city, and set the enrollment of each of `visits`."""
        experiment = Experiment.objects.create(name="invented", city_id=self.main_city_id)
        variants = [experiment.variants.create(name=k, kind=k) for k in ("live", "popularity")]
        common = {"experiment_id": experiment.pk, "created_at": self._format_time(0)}
        rows = {
            pk: common | {"visitor_id": pk, "variant_id": variants[pk % 2].pk}
            for pk in (visit["visitor_id"] for visit in visits)
        }
        enrollment_ids = dict(zip(rows, _insert_dicts(Enrollment, rows.values()), strict=True))
        for visit in visits:
            visit["enrollment_id"] = enrollment_ids[visit["visitor_id"]]

    def _make_name(self, index: int) -> Row:
        name = f"{_WORDS[index % len(_WORDS)]} {_WORDS[index // len(_WORDS) % len(_WORDS)]}"
        return {"name": name, "key": normalize_name(name)}

    def _make_restaurant(self, index: int, city_id: int) -> Row:
        choose, city_index = self.random.choice, city_id - self.main_city_id
        return {
            "city_id": city_id,
            "ref": str(index),
            "name": f"{choose(_WORDS)} {choose(_WORDS)}",
            "address": f"{index} High Street, {_WORDS[index // 4 % 200]}",
            "description": " ".join(self.random.choices(_WORDS, k=25)),
            "price": choose([None, 1, 2, 3, 4]),
            "rating": choose([None, 3, 3.5, 4, 4.5]),
            "hours": f"Mo-Sa {choose(range(7, 13)):02}:00-{choose(range(18, 24))}:00",
            "latitude": city_index // 50 + self.random.uniform(0, 0.3),
            "longitude": city_index % 50 + self.random.uniform(0, 0.3),
        }

    def _make_dish(self, index: int) -> Row:
        """The first restaurant has the longest menu. Each category has 40 of its dishes."""
        menu_index = max(1 + (index - self.size.longest_menu) // _DISHES_PER_MENU, 0)
        return self._make_name(index) | {
            "restaurant_id": self.restaurant_ids[menu_index],
            "category_id": self.category_ids[index // 40 % len(self.category_ids)],
            "description": " ".join(self.random.choices(_WORDS, k=6)),
            "price": 5 + index % 20,
            "currency": "€",
        }

    def _make_visit(self, index: int, city_id: int) -> Row:
        return {
            "city_id": city_id,
            "visitor_id": self._choose_visitor_id(index),
            "channel": "site",
            "token": f"{index:032}",
            "started_at": self._format_time(index / self.size.visits),
        }

    def _iter_events(self, index: int, visit_id: int, restaurant_ids: list[int]) -> Iterator[Row]:
        clicks = self.random.choices(_CLICKS, k=_EVENTS_PER_VISIT - 2)
        last_action, top_result = "choose" if self.random.random() < 0.7 else "browse", None
        created_at = self._format_time(index / self.size.visits)
        for number, action in enumerate(["entry", *clicks, last_action]):
            shown = self.random.sample(restaurant_ids, min(5, len(restaurant_ids)))
            screen = {"results": shown} | ({"relaxed": True} if self.random.random() < 0.03 else {})
            yield {
                "visit_id": visit_id,
                "number": number,
                "after": number - 1 if number else None,
                "action": action,
                "restaurant_id": top_result,
                "score": 0,
                "screen": json.dumps(screen),
                "model_version": 1 + index // _VISITS_PER_VERSION,
                "created_at": created_at,
            }
            top_result = shown[0]

    def _choose_visitor_id(self, index: int) -> int:
        """Every 500th row belongs to the frequent diner."""
        return self.visitor_ids[index % len(self.visitor_ids) if index % 500 else 0]

    def _choose_day(self) -> str:
        return self._format_time(self.random.random())[:10]

    def _format_time(self, share: float) -> str:
        """Return the UTC time at which `share` of the site's history had passed."""
        return f"{self.now - timedelta(days=1 + _DAY_COUNT * (1 - share)):%Y-%m-%d %H:%M:%S}"


def _insert_dicts(model: Any, rows: Iterable[Row]) -> list[int]:
    """Insert `rows`, with the default for each column that they omit, and return their ids."""
    template, stored = model(), model._base_manager.order_by("pk")
    defaults = {
        field.column: field.get_db_prep_save(field.pre_save(template, add=True), connection)
        for field in model._meta.concrete_fields
        if not field.primary_key
    }
    last_id = stored.aggregate(last_id=Max("pk", default=0))["last_id"]
    values = (tuple((defaults | row).values()) for row in tqdm(rows, model.__name__, disable=None))
    insert_rows(model, list(defaults), values)
    return list(stored.filter(pk__gt=last_id).values_list("pk", flat=True))
