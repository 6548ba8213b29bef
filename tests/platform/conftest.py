import io
import itertools

import pytest
from django.core.management import call_command
from django.test import Client

from entree.accounts.services import create_api_key
from entree.dining.menu.services import make_customer_key
from entree.experiments.assignment import load_running_experiment
from entree.experiments.models import Experiment
from tests.factories import make_city
from tests.loop.factories import populate_city

DISH_NAMES = ["Green Curry", "Pad Thai", "Papaya Salad", "Rice", "Satay", "Tom Yum", "Larb"]


class ApiClient:
    """Sends JSON to paths under /api/v1, with `key` if there is one."""

    def __init__(self, key=None):
        self.client = Client(headers={"Authorization": f"Bearer {key}"} if key else {})

    def send_request(self, method, path, **data):
        options = {} if method == "get" else {"content_type": "application/json"}
        return getattr(self.client, method)(f"/api/v1/{path}", data, **options)

    def fetch_json(self, method, path, **data):
        response = self.send_request(method, path, **data)
        assert response.status_code == 200, response.text
        return response.json()


@pytest.fixture
def city(db):
    """Testville, with the restaurants testville:0 to testville:39."""
    return populate_city(make_city())


@pytest.fixture
def api(db):
    return ApiClient(create_api_key("platform"))


@pytest.fixture
def menu(city, api):
    """Give testville:0 a menu, on which only the salad is vegan."""
    dishes = [{"name": name, "tags": ["Vegan"] * ("Salad" in name)} for name in DISH_NAMES]
    api.fetch_json("put", "restaurants/testville:0/menu", dishes=dishes)


def run_command(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def create_experiment(variants, *options, name="spring"):
    run_command("create_experiment", name, "--city=testville", f"--variants={variants}", *options)
    return Experiment.objects.get(name=name)


def find_customer(variant_name):
    """Return a customer id that the running experiment assigns to `variant_name`."""
    running = load_running_experiment(Experiment.objects.get(ended_at=None).city_id)
    for customer in map(str, itertools.count()):
        if running.choose_variant(make_customer_key(customer)).name == variant_name:
            return customer
