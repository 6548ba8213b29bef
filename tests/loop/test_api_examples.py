"""Runs each example of the OpenAPI document, as the interactive documentation prefills it."""

import pytest

from entree.accounts.services import create_api_key
from entree.imports.datasets.sample.loading import load_sample


def get_example(item):
    """Return the example of an OpenAPI parameter or schema, or None."""
    examples = item.get("examples") or item.get("schema", {}).get("examples") or [None]
    if isinstance(examples, dict):
        examples = [example["value"] for example in examples.values()]
    return item.get("example", examples[0])


@pytest.fixture
def document(client):
    return client.get("/api/v1/openapi.json").json()


def test_operations_that_accept_customer_declare_key(db, document):
    paths = document["paths"]
    for operation in (
        paths["/api/v1/visits"]["post"],
        paths["/api/v1/restaurants/{restaurant}/dishes"]["get"],
    ):
        keyed, anonymous = operation["security"]
        assert keyed.keys() <= document["components"]["securitySchemes"].keys()
        assert keyed
        assert anonymous == {}


@pytest.mark.slow
def test_examples_succeed_against_sample(db, client, document):
    load_sample()
    headers = {"Authorization": f"Bearer {create_api_key('test')}"}
    values = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            for parameter in operation.get("parameters", ()):
                if parameter["required"] and parameter["name"] != "visit":
                    values[parameter["name"]] = get_example(parameter)
                    assert values[parameter["name"]], (path, parameter["name"])
            body = ""
            if "requestBody" in operation:
                reference = operation["requestBody"]["content"]["application/json"]["schema"][
                    "$ref"
                ]
                body = get_example(document["components"]["schemas"][reference.split("/")[-1]])
                assert body, path
            send = getattr(client, method)
            query = {
                parameter["name"]: values[parameter["name"]]
                for parameter in operation.get("parameters", ())
                if parameter["required"] and parameter["in"] == "query"
            }
            options = {"data": body, "content_type": "application/json"} if body else {}
            response = send(path.format(**values), headers=headers, query_params=query, **options)
            assert response.status_code in (200, 204), (path, response.text)
            if path == "/api/v1/visits":
                values["visit"] = response.json()["visit"]
