from contextlib import ExitStack

from benchmarks.servers import wait_for
from tests.operations.sites import (
    HttpClient,
    get_last_model_version,
    get_live_model_version,
    needs_postgresql,
)

pytestmark = needs_postgresql


def test_two_servers_and_two_workers_share_state(site, create_site):
    other = create_site(postgresql=False, DATABASE_URL=site.environment["DATABASE_URL"])
    city = site.city
    earlier = get_live_model_version(site, city)
    with ExitStack() as stack:
        servers = [stack.enter_context(machine.serve("--no-worker")) for machine in (site, other)]
        diners = [HttpClient(server) for server in servers]

        visit = diners[0].start_visit(city)
        screens = [diners[turn % 2].take_step(visit, step=str(turn)).json() for turn in range(4)]
        assert [len(screen["steps"]) for screen in screens] == [
            len(screens[0]["steps"]) + turn for turn in range(4)
        ]
        assert diners[0].take_step(visit, step="3").json() == screens[3]

        diners[1].create_first_staff(servers[0])
        assert HttpClient(servers[0], cookies=diners[1].cookies).get("/admin/").status_code == 200

        # No training can finish while the table is locked, so each worker takes one city.
        site.run_python(
            "from entree.learning.tasks import City, request_retrain;"
            "[request_retrain(city, 'restaurants') for city in City.objects.all()]"
        )
        with site.lock_table("learning_modelversion"):
            workers = [stack.enter_context(machine.start("worker")) for machine in (site, other)]
            wait_for(lambda: site.count_rows("learning_trainingstate WHERE state = 'running'") == 2)
        wait_for(lambda: all("Retraining" in worker.output for worker in workers))
        wait_for(lambda: not site.count_rows("learning_trainingstate WHERE state <> 'idle'"))

        def get_served_versions():
            return {get_last_model_version(site, diner.start_visit(city)) for diner in diners}

        assert get_served_versions() == {get_live_model_version(site, city)} != {earlier}
        other.run("rollback", "--city", city, "--to", earlier)
        assert get_served_versions() == {earlier}

    assert [file.name for file in other.home.iterdir() if file.suffix != ".log"] == ["static"]
