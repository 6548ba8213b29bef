from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from entree.dining import translations


class Command(BaseCommand):
    help = "For developers: add new messages to each language's .po file, and compile it."

    def handle(self, *args: Any, **options: Any) -> None:
        for language, _ in settings.LANGUAGES:
            if language == settings.LANGUAGE_CODE:
                continue
            catalog = translations.build_catalog(language)
            translations.write_catalog(language, catalog)
            missing_count = len(translations.list_untranslated_ids(catalog))
            path = translations.get_catalog_path(language)
            self.stdout.write(f"{path}: {missing_count} of {len(catalog)} messages untranslated.")
