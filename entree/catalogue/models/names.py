from typing import Any, ClassVar

from django.core.exceptions import ValidationError
from django.db import models, transaction

from entree.common.text import normalize_name


class KeyedModel(models.Model):
    """Has a `name` and a `key`: the name with its case, accents and punctuation normalized."""

    name: Any
    key: Any

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.key = normalize_name(self.name)
        super().save(*args, **kwargs)


class UniquelyNamedModel(KeyedModel):
    """A model whose `key` is unique in its table."""

    name = models.CharField(max_length=120)
    key = models.CharField(max_length=400, unique=True, editable=False)

    class Meta:
        abstract = True
        ordering = ["key"]

    def clean(self) -> None:
        duplicate = (
            type(self)
            ._base_manager.filter(key=normalize_name(self.name))
            .exclude(pk=self.pk)
            .first()
        )
        if duplicate:
            raise ValidationError({"name": f"“{duplicate}” already exists."})


class AliasedModel(UniquelyNamedModel):
    """Shares one namespace with its `aliases`. A rename keeps the former name as an alias."""

    aliases: Any

    class Meta(UniquelyNamedModel.Meta):
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic():
            stored = type(self)._base_manager.filter(pk=self.pk).first() if self.pk else None
            super().save(*args, **kwargs)
            if stored and stored.key != self.key:
                self.aliases.filter(key=self.key).delete()
                if not self.aliases.model.objects.filter(key=stored.key).exists():
                    self.aliases.create(name=stored.name)

    def clean(self) -> None:
        super().clean()
        manager: Any = type(self)._base_manager
        owner = manager.filter(aliases__key=normalize_name(self.name)).first()
        if owner and owner != self:
            raise ValidationError({"name": f"That is already another name for “{owner}”."})


class AliasModel(UniquelyNamedModel):
    """Another name of the `AliasedModel` that the foreign key `owner_field` refers to."""

    owner_field: ClassVar[str]

    class Meta(UniquelyNamedModel.Meta):
        abstract = True

    def clean(self) -> None:
        super().clean()
        owner_model: Any = self._meta.get_field(self.owner_field).related_model
        if duplicate := owner_model._base_manager.filter(key=normalize_name(self.name)).first():
            raise ValidationError({"name": f"“{duplicate}” already exists. Merge the two instead."})
