"""The admin of synonyms for typed queries."""

from django import forms
from django.contrib import admin

from entree.catalogue.models import Synonym
from entree.curation.admin.base import EntreeAdmin
from entree.curation.admin.locking import OptimisticLockingForm
from entree.dining.queries.context import is_known_phrase


class SynonymForm(OptimisticLockingForm):
    def clean_meaning(self) -> str:
        meaning: str = self.cleaned_data["meaning"]
        if not is_known_phrase(meaning):
            raise forms.ValidationError(
                f"“{meaning}” is not understood either. Give a tag's name, or a phrase such as "
                "“cheap”, “quiet” or “nearby”."
            )
        return meaning


@admin.register(Synonym)
class SynonymAdmin(EntreeAdmin):
    about = "Teach the search box a phrase. The dashboard lists those that it did not understand."
    form = SynonymForm
    list_display = ["phrase", "meaning"]
    search_fields = ["phrase", "meaning"]
