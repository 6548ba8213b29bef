from collections.abc import Iterator
from typing import IO, Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from entree.catalogue.models import Batch
from entree.common.db import yield_to_writers

PART_BYTES = 2**20


class ImportKind(models.TextChoices):
    RESTAURANTS = "restaurants"
    MENUS = "menus"
    ORDERS = "orders"


class Upload(models.Model):
    """A file uploaded in the admin, from its preview to its import."""

    class State(models.TextChoices):
        QUEUED = "queued", "Waiting"
        WORKING = "working"
        PREVIEWED = "previewed", "Ready to import"
        FAILED = "failed", "Not imported"
        DONE = "done", "Imported"

    kind = models.CharField(max_length=12, choices=ImportKind)
    name = models.CharField("file", max_length=200)
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    uploaded_at = models.DateTimeField(auto_now_add=True)
    is_small = models.BooleanField(help_text="Read at once, and not by the worker.")
    options = models.JSONField(default=dict)
    confirmed = models.BooleanField(default=False, help_text="Import it, not only preview it.")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    message = models.TextField("result", blank=True)
    percent = models.PositiveSmallIntegerField(null=True)
    columns = models.JSONField(default=list)
    report = models.JSONField(default=dict)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:imports_upload_change", args=[self.pk])

    @property
    def is_busy(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.WORKING)

    def update_fields(self, **values: Any) -> None:
        Upload.objects.filter(pk=self.pk).update(**values)

    def write_parts(self, of: UploadPart.Of, stream: IO[bytes]) -> None:
        self.delete_parts(of)
        while content := stream.read(PART_BYTES):
            self.parts.create(of=of, content=content)
            yield_to_writers()

    def read_parts(self, of: UploadPart.Of) -> Iterator[bytes]:
        for pk in self._list_part_ids(of):
            yield from map(bytes, self.parts.filter(pk=pk).values_list("content", flat=True))

    def delete_parts(self, of: UploadPart.Of) -> None:
        for pk in self._list_part_ids(of):
            self.parts.filter(pk=pk).delete()
            yield_to_writers()

    def _list_part_ids(self, of: UploadPart.Of) -> list[int]:
        return list(self.parts.filter(of=of).order_by("pk").values_list("pk", flat=True))


class UploadPart(models.Model):
    """A chunk of a file or a report. Servers share no disk, and one large row blocks SQLite."""

    class Of(models.TextChoices):
        FILE = "file"
        REPORT = "report"

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    of = models.CharField(max_length=6, choices=Of)
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"Part of the {self.of} of {self.upload}"


class SavedMapping(models.Model):
    """The column choices made for a file, which apply to later files with similar columns."""

    kind = models.CharField(max_length=12, choices=ImportKind)
    file_name = models.CharField(max_length=200)
    columns = models.JSONField()  # normalized names
    options = models.JSONField()  # some fields of `ImportOptions`

    def __str__(self) -> str:
        return self.file_name


class ImportRun(models.Model):
    """An import that can be reverted. `batch` marks the rows that it inserted."""

    class State(models.TextChoices):
        IMPORTED = "imported"
        REVERTING = "reverting", "Being reverted"
        REVERTED = "reverted"

    batch = models.OneToOneField(Batch, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=12, choices=ImportKind)
    file_name = models.CharField("file", max_length=200)
    imported_at = models.DateTimeField(auto_now_add=True)
    summary = models.TextField("result")
    row_count = models.PositiveIntegerField()  # inserted or updated
    state = models.CharField(max_length=10, choices=State, default=State.IMPORTED)

    class Meta:
        verbose_name = "import"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.file_name


class JournalChunk(models.Model):
    """Some of the changes that `run` made to existing rows. `journal` defines the format."""

    run = models.ForeignKey(ImportRun, models.CASCADE, related_name="journal")
    table = models.CharField(max_length=60)  # a model's label
    entries = models.JSONField()

    def __str__(self) -> str:
        return f"Changes to {self.table} by {self.run}"
