"""Schemathesis against a real server: no input may cause a server error."""

import json
import subprocess
import sys
from pathlib import Path

from tests.operations.sites import HttpClient


def build_configuration(names):
    """Return a configuration that uses the real `names`; random ones would only get 404."""
    lines = [f"dictionaries.{n}.values = {json.dumps(values)}" for n, (values, _) in names.items()]
    for name, (_, locations) in names.items():
        binding = f'{{ dictionary = "{name}", probability = 0.8 }}'
        lines += [f'parameters."{location}" = {binding}' for location in locations]
    return "\n".join(lines)


def test_api_never_returns_server_error(site, tmp_path):
    city, key = site.city, site.run("create_api_key", "fuzzer").stdout.strip()
    menus = site.execute_sql(
        "SELECT DISTINCT slug || ':' || r.ref FROM catalogue_dish d "
        "JOIN catalogue_restaurant r ON r.id = d.restaurant_id "
        "JOIN catalogue_city c ON c.id = r.city_id ORDER BY 1 LIMIT 3"
    )
    site.run("create_experiment", "fuzz", "--city", city, "--variants", "live,popularity,thesis")
    with site.serve("--no-worker") as server:
        names = {
            "cities": ([city], ["body.city", "path.slug"]),
            "visits": ([HttpClient(server).start_visit(city) for _ in range(20)], ["path.visit"]),
            "menus": (
                [menu for (menu,) in menus],
                ["path.restaurant", "body.like", "body.candidates[*]", "body.orders[*].restaurant"],
            ),
            "tags": (["Italian", "Romantic"], ["body.value"]),
        }
        (tmp_path / "schemathesis.toml").write_text(build_configuration(names))
        result = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{server.url}/api/v1/openapi.json"),
                *("--header", f"Authorization: Bearer {key}"),
                *("--checks", "not_a_server_error,response_schema_conformance"),
                *("--max-examples", "40", "--seed", "1", "--suppress-health-check", "all"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert result.returncode == 0, result.stdout + server.output
    assert "ERROR" not in server.output
    assert site.count_rows("visits_visit WHERE channel = 'api'") > 20, "No visit was ever begun."
