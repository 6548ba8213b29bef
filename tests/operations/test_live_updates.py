"""A running server follows edits to a large city."""

from benchmarks.servers import wait_for
from benchmarks.speed.workloads import write_city
from entree.dining.services.recommenders import LARGE_CITY_SIZE
from tests.operations.sites import HttpClient


def test_server_applies_upserts_to_large_city(site, tmp_path):
    site.run("import_restaurants", write_city(tmp_path / "big.csv", "big", LARGE_CITY_SIZE + 9))
    headers = {"Authorization": f"Bearer {site.run('create_api_key', 'platform').stdout.strip()}"}
    with site.serve("--no-worker") as server, HttpClient(server, headers=headers) as client:

        def list_result_ids(**fields):
            screen = client.post("/api/v1/visits", json={"city": "big", **fields}).json()
            return [result["id"] for result in screen["results"]]

        for _ in range(3):
            top_id = list_result_ids()[0]
            client.put(
                f"/api/v1/restaurants/{top_id}", json={"status": "closed"}
            ).raise_for_status()
            assert top_id not in list_result_ids()
        client.put("/api/v1/restaurants/big:heron", json={"name": "Heron"}).raise_for_status()
        wait_for(lambda: list_result_ids(query="heron")[0] == "big:heron")
    assert "Traceback" not in server.output
