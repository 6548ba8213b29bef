"""Import the Entrée data set atomically, leaving what an earlier run wrote unchanged."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from entree.accounts.models import Visitor
from entree.accounts.services import make_visitor_key
from entree.catalogue.default_vocabulary import read_default_tags
from entree.catalogue.invalidation import publish_batch
from entree.catalogue.models import Batch, City, Restaurant, RestaurantTag, Tag, Tombstone
from entree.catalogue.vocabulary import Vocabulary
from entree.common.db import insert_rows, read_rows, yield_to_writers
from entree.imports.datasets.entree.archives import read_files
from entree.imports.datasets.entree.parsing import (
    CHICAGO,
    CITIES,
    EntreeDataset,
    GuideCity,
    GuideId,
    GuideRestaurant,
    GuideSession,
    decode_price,
    decode_rating,
    is_data_file,
    parse_dataset,
)
from entree.imports.datasets.visit_logs import LoggedVisit, stage_visitors, stage_visits
from entree.imports.slugs import find_free_city_slug
from entree.imports.staging import open_batch
from entree.learning.models import ModelKind
from entree.learning.tasks import request_retrain
from entree.visits.models import Visit
from entree.visits.privacy import get_erasure_times

_ID_KEY = "entree"  # in Restaurant.imported; survives a rename or a merge of the city


class EntreeImportResult(NamedTuple):
    restaurant_count: int
    visit_count: int
    chicago: City


def import_entree(source: str, before: datetime | None = None) -> EntreeImportResult:
    """Add the rows of `source` that are missing, and only the visits `before` a local time."""
    dataset = parse_dataset(read_files(source, is_data_file))
    with open_batch("The Entrée data") as batch:
        chicago, restaurant_ids = _stage_restaurants(batch, dataset)
        visits = _build_new_visits(batch, dataset, restaurant_ids, before)
        stage_visits(batch, chicago, visits)
        restaurant_count = Restaurant.with_staged.filter(batch=batch).count()
        if restaurant_count or visits:
            publish_batch(batch)
    if visits:
        request_retrain(chicago, ModelKind.RESTAURANTS)
    return EntreeImportResult(restaurant_count, len(visits), chicago)


def _stage_restaurants(batch: Batch, dataset: EntreeDataset) -> tuple[City, dict[GuideId, int]]:
    """Return Chicago, and the id of each restaurant that a curator has not deleted."""
    stored = read_rows(Restaurant.objects.filter(imported__has_key=_ID_KEY), f"imported__{_ID_KEY}")
    ids = {(letter, number): pk for pk, (letter, number) in stored}
    tombstones = Tombstone.objects.filter(values__imported__has_key=_ID_KEY)
    deleted = {tuple(tombstone.values["imported"][_ID_KEY]) for tombstone in tombstones}
    id_by_letter = {letter: pk for (letter, _), pk in ids.items()}
    tag_ids, cities = _resolve_tags(batch, dataset.labels), {}
    for letter, guide_city in CITIES.items():
        listed = [key for key in dataset.restaurants if key[0] == letter and key not in deleted]
        if not listed and letter != CHICAGO:
            continue
        city = cities[letter] = _get_or_stage_city(batch, guide_city, id_by_letter.get(letter))
        by_ref = dict(city.restaurants.values_list("ref", "pk"))
        ids = {key: by_ref[str(key[1])] for key in listed if str(key[1]) in by_ref} | ids
        new = {key: dataset.restaurants[key] for key in listed if key not in ids}
        created = Restaurant.with_staged.bulk_create(
            _build_restaurant(batch, city, key, restaurant) for key, restaurant in new.items()
        )
        yield_to_writers()
        ids |= {key: restaurant.pk for key, restaurant in zip(new, created, strict=True)}
        tag_rows = (
            (ids[key], tag_id)
            for key, restaurant in new.items()
            for tag_id in dict.fromkeys(filter(None, map(tag_ids.get, restaurant.codes)))
        )
        insert_rows(RestaurantTag, ("restaurant_id", "tag_id"), tag_rows)
    merges = dict(Restaurant.objects.exclude(merged_into=None).values_list("pk", "merged_into"))
    return cities[CHICAGO], {key: merges.get(pk) or pk for key, pk in ids.items()}


def _get_or_stage_city(batch: Batch, city: GuideCity, restaurant_id: int | None) -> City:
    """`restaurant_id` is one that an earlier run imported into `city`, if there is one."""
    if restaurant_id:
        return City.objects.get(restaurants=restaurant_id)
    if stored := City.objects.filter(source=City.Source.ENTREE, name=city.name).first():
        return stored
    return City.with_staged.create(
        batch=batch,
        name=city.name,
        slug=find_free_city_slug(city.slug, f"{city.slug}-1990s"),
        country="United States",
        source=City.Source.ENTREE,
        time_zone=city.time_zone,
    )


def _resolve_tags(batch: Batch, labels: dict[int, str]) -> dict[int, int]:
    """Return tag ids by feature code. A default tag that a curator deleted is omitted."""
    vocabulary = Vocabulary.load()
    default_names = {code: tag.name for tag in read_default_tags() for code in tag.codes}
    ids = {}
    for code, label in labels.items():
        tag = vocabulary.find_tag(default_names.get(code, label))
        if tag is None and code not in default_names:
            tag = vocabulary.infer_tag(label).tag
            tag.batch = batch
            Tag.with_staged.bulk_create([tag])
            vocabulary.by_key[tag.key] = tag
        if tag:
            ids[code] = tag.pk
    return ids


def _build_restaurant(
    batch: Batch, city: City, guide_id: GuideId, source: GuideRestaurant
) -> Restaurant:
    price, price_label = decode_price(source.codes)
    return Restaurant(
        batch=batch,
        city=city,
        ref=str(guide_id[1]),
        name=source.name,
        price=price,
        price_label=price_label,
        rating=decode_rating(source.codes),
        imported={_ID_KEY: guide_id},
    )


def _build_new_visits(
    batch: Batch, dataset: EntreeDataset, ids: dict[GuideId, int], before: datetime | None
) -> list[LoggedVisit]:
    logged_visits = Visit.objects.filter(channel=Visit.Channel.LOG)
    stored_tokens = {token for _, token in read_rows(logged_visits, "token")}
    sessions = {
        token: session
        for token, session in _fingerprint_sessions(dataset)
        if token not in stored_tokens and (before is None or session.time < before)
    }
    hosts = dict.fromkeys(session.host for session in sessions.values())
    keys = {host: make_visitor_key(Visitor.Kind.HOST, host) for host in hosts}
    erased_keys = get_erasure_times(keys.values())
    visitor_ids = stage_visitors(
        batch, Visitor.Kind.HOST, [k for k in keys.values() if k not in erased_keys]
    )
    zone = ZoneInfo(CITIES[CHICAGO].time_zone)
    return [
        LoggedVisit(
            token=token,
            visitor_id=visitor_ids[keys[session.host]],
            time=session.time.replace(tzinfo=zone),
            clicks=[(action, ids.get(ref)) for action, ref in session.clicks],
        )
        for token, session in sessions.items()
        if keys[session.host] not in erased_keys
    ]


def _fingerprint_sessions(dataset: EntreeDataset) -> Iterator[tuple[str, GuideSession]]:
    """Yield `(token, session)`. A repeated line counts each time, as in the published totals.

    The token omits the host: the rest is stored in clear, so a guessed host could be confirmed.
    """
    for sessions in dataset.sessions.values():
        counts: Counter[str] = Counter()
        for session in sessions:
            clicks = " ".join(f"{action}:{city}{ref}" for action, (city, ref) in session.clicks)
            content = f"{session.time} {clicks}"
            counts[content] += 1
            yield hashlib.sha256(f"{content} {counts[content]}".encode()).hexdigest()[:32], session
