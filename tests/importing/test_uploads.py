from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from entree.common.locks import LockUnavailableError
from entree.common.tasks import task_failed
from entree.curation.permissions import CURATORS_GROUP_NAME
from entree.imports import models, tasks
from entree.imports.models import Upload, UploadPart
from entree.imports.staging import open_batch
from tests.importing.helpers import export_restaurants, list_restaurants

ADD_URL = "/admin/imports/upload/add/"
PLAIN = "name,city\n<Kai>,Graz\n=Ark,Graz\n"


@pytest.fixture
def curator_client(client, django_user_model):
    user = django_user_model.objects.create_user("cora", is_staff=True)
    user.groups.add(Group.objects.get(name=CURATORS_GROUP_NAME))
    client.force_login(user)
    return client


def upload_file(client, content, kind="restaurants", **fields):
    file = SimpleUploadedFile("list.csv", content.encode())
    return client.post(ADD_URL, {"kind": kind, "file": file, **fields}, follow=True)


def submit_settings(client, **changes):
    """The newest upload's form, as a browser would send it."""
    url = Upload.objects.first().get_absolute_url()
    form = client.get(url).context["form"]
    values = {field.name: field.value() for field in form if field.value()}
    return client.post(url, values | changes, follow=True)


def run_queued_tasks():
    for queued in DBTaskResult.objects.ready().filter(task_path=tasks.run_upload.module_path):
        queued.delete()
        queued.task.call(*queued.args_kwargs["args"])


@pytest.fixture
def large_upload_response(curator_client, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_INLINE_BYTES", 0)
    monkeypatch.setattr(models, "PART_BYTES", 10)
    upload_file(curator_client, PLAIN)
    run_queued_tasks()
    return submit_settings(curator_client, confirm="")


def test_upload_is_previewed_then_imported(curator_client):
    page = upload_file(curator_client, PLAIN)
    assert "&lt;Kai&gt;" in page.text
    assert not list_restaurants("name")
    assert "Imported" in submit_settings(curator_client, confirm="").text
    assert list_restaurants("name") == ["<Kai>", "=Ark"]
    assert not UploadPart.objects.filter(of="file").exists()
    report = curator_client.get(f"/admin/imports/upload/{Upload.objects.get().pk}/report/")
    assert b"3,created,'=Ark" in report.getvalue()


def test_upload_maps_unknown_columns(curator_client):
    page = upload_file(curator_client, "Lokal,Punkte,rating\nKai,4,1\n", city="Graz")
    assert "as the name. Name one with the choices under “Columns”." in page.text
    choices = {c["name"]: c["choice"].name for c in page.context["form"].get_columns()}
    submit_settings(curator_client, **{choices["Lokal"]: "name", choices["Punkte"]: "rating"})
    submit_settings(curator_client, confirm="")
    assert list_restaurants("name", "rating", "city__name") == [("Kai", 4, "Graz")]


def test_changed_settings_require_new_preview(curator_client):
    upload_file(curator_client, PLAIN)
    assert "new preview" in submit_settings(curator_client, confirm="", city="Linz").text
    assert not list_restaurants("name")


def test_large_upload_runs_in_worker(large_upload_response):
    assert large_upload_response["Refresh"]
    assert not list_restaurants("name")
    run_queued_tasks()
    assert (len(list_restaurants("name")), Upload.objects.get().state) == (2, "done")


def test_run_upload_resumes_after_kill(large_upload_response):
    Upload.objects.update(state="working")
    run_queued_tasks()
    assert Upload.objects.get().state == "done"


def test_task_failure_marks_upload_failed(large_upload_response):
    task_failed.send(None, task=tasks.run_upload, args=[Upload.objects.get().pk], message="Killed.")
    assert Upload.objects.values_list("state", "message").get() == ("failed", "Killed.")


def test_run_upload_waits_for_another_import(large_upload_response):
    upload = Upload.objects.get()
    with open_batch("another"), pytest.raises(LockUnavailableError):
        tasks.run_upload.call(upload.pk)
    assert "another import" in Upload.objects.get().message
    run_queued_tasks()
    assert len(list_restaurants("name")) == 2


def get_choice_names(response):
    return {c["name"]: c["choice"].name for c in response.context["form"].get_columns()}


def test_upload_asks_about_doubtful_column_and_remembers_answer(curator_client):
    response = upload_file(curator_client, "name,city,Score\nKai,Graz,80\nArk,Graz,60\n")
    assert "Is this the rating?" in response.text
    assert "80 · 60" in response.text
    submit_settings(curator_client, **{get_choice_names(response)["Score"]: "rating"})
    submit_settings(curator_client, confirm="")
    response = upload_file(curator_client, "name,city,Score\nKai,Graz,90\nArk,Graz,60\n")
    assert "Is this the rating?" not in response.text
    assert "rating “4” → “4.5”" in response.text


def test_new_column_choice_replaces_former_one(curator_client):
    response = upload_file(curator_client, "name,city,A,B\nKai,Graz,3,4\n")
    response = submit_settings(curator_client, **{get_choice_names(response)["A"]: "rating"})
    submit_settings(curator_client, **{get_choice_names(response)["B"]: "rating"})
    submit_settings(curator_client, confirm="")
    assert list_restaurants("rating") == [4]


def test_upload_closes_gone_rows_and_can_be_reverted(curator_client, import_restaurants):
    import_restaurants("name,city\nKai,Graz\nArk,Graz\n")
    assert "close the 1 gone" in upload_file(curator_client, "name,city\nKai,Graz\n").text
    submit_settings(curator_client, confirm="close_missing")
    assert list_restaurants("status") == ["open", "closed"]
    url = f"/admin/imports/importrun/{Upload.objects.get().report['run_id']}/change/"
    assert "Revert this import" in curator_client.get(url).text
    for _ in range(2):
        assert "has been reverted" in curator_client.post(url, follow=True).text
    assert list_restaurants("status") == ["open", "open"]


def test_delete_expired_imports_deletes_old_uploads(curator_client):
    upload_file(curator_client, PLAIN)
    Upload.objects.update(uploaded_at=timezone.now() - timedelta(days=15))
    tasks.delete_expired_imports()
    assert not UploadPart.objects.exists()


def test_oversized_upload_is_rejected(admin_client, settings):
    settings.ENTREE_IMPORT_MAX_MB = 1
    assert "larger than 1 MB" in upload_file(admin_client, "x" * (2**20 + 1)).text
    assert not Upload.objects.exists()


def test_curator_cannot_import_or_view_orders(curator_client, admin_client):
    content = "customer,dish\nann@example.com,Dal\n"
    assert "kind" in upload_file(curator_client, content, "orders").context["form"].errors
    upload_file(admin_client, content, "orders", city="Graz", restaurant="Kai")
    upload = Upload.objects.get()
    assert upload.state == "previewed"
    for url in (upload.get_absolute_url(), f"/admin/imports/upload/{upload.pk}/report/"):
        assert curator_client.get(url).status_code == 404
    submit_settings(admin_client, confirm="")
    assert "list.csv" not in curator_client.get("/admin/imports/importrun/").text
    assert "list.csv" not in curator_client.get("/admin/imports/upload/").text


def test_staff_without_permission_cannot_import_or_export(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("sam", is_staff=True))
    assert {client.get(url).status_code for url in (ADD_URL, "/admin/imports/upload/export/")} == {
        403
    }


def test_export_download_matches_command(curator_client, import_restaurants):
    import_restaurants(PLAIN)
    download = curator_client.get("/admin/imports/upload/export/?city=graz")
    assert download.getvalue().decode("utf-8-sig") == export_restaurants()
    assert curator_client.get("/admin/imports/upload/export/?city=linz").status_code == 404
