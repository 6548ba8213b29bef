"""The seeded requests whose responses are pinned in `snapshots/`."""

import json
from pathlib import Path

from tests.releases.client import run_seeded_visit

SNAPSHOT_DIRECTORY = Path(__file__).parent / "snapshots"
# Testhaven has both kinds of model. Mockford has neither.
VISIT_COUNTS = {"testhaven": 14, "mockford": 4}
DISH_QUERIES = [
    {},
    {"customer": "c1"},
    {"customer": "c2", "count": 10},
    {"customer": "c3", "untried": True},
    {"customer": "c4", "basket": "Chicken Curry"},
    {"customer": "unknown", "taste": "curry"},
    {"basket": ["Bean Stew", "Mint Tea"]},
    {"must": "Vegetarian"},
    {"like": "Lamb Curry"},
    {"q": "chick"},
]


def record_screens(client, open_visits):
    """Continue each stored visit in `open_visits`, a dict of tokens, and start new visits."""
    exchanges = []
    for name, token in open_visits.items():
        for action in ("nicer", "browse", "undo", "cheaper"):
            screen = client.post_json(f"visits/{token}/steps", action=action)
            exchanges.append(({"stored_visit": name, "action": action}, screen))
    for city, visit_count in VISIT_COUNTS.items():
        for seed in range(1000, 1000 + visit_count):
            exchanges += run_seeded_visit(client, city, seed, step_count=4)
    # These differ on every run.
    return [
        (request, _omit_keys(screen, "visit", "recommendation_id")) for request, screen in exchanges
    ]


def record_dishes(client):
    return [
        (
            {"restaurant": restaurant} | query,
            client.get_json(f"/api/v1/restaurants/{restaurant}/dishes", **query)["results"],
        )
        for restaurant in ("testhaven:r0", "testhaven:r1", "mockford:r0")
        for query in DISH_QUERIES
    ]


def normalize_exchanges(exchanges):
    """Round floats to 4 decimals, since their last bits depend on the CPU and on NumPy."""
    records = [{"request": request, "response": response} for request, response in exchanges]
    return json.loads(json.dumps(records), parse_float=lambda text: round(float(text), 4))


def read_snapshot(name):
    lines = (SNAPSHOT_DIRECTORY / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def write_snapshot(name, exchanges):
    SNAPSHOT_DIRECTORY.mkdir(exist_ok=True)
    lines = (json.dumps(record, ensure_ascii=False) for record in normalize_exchanges(exchanges))
    (SNAPSHOT_DIRECTORY / f"{name}.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _omit_keys(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}
