"""The pages on the admin's home page and navigation bar, grouped by task."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse


@dataclass(frozen=True)
class AdminPage:
    title: str
    description: str
    url_name: str
    permission: str
    in_navbar: bool = False

    @property
    def url(self) -> str:
        return reverse(f"admin:{self.url_name}")


@dataclass(frozen=True)
class NavigationLink:
    page: AdminPage
    url: str
    is_current: bool


def _list_model(label: str, title: str, description: str, *, in_navbar: bool = False) -> AdminPage:
    """Return the changelist page of the model `label`, such as "catalogue.city"."""
    app_label, model_name = label.split(".")
    url_name = f"{app_label}_{model_name}_changelist"
    return AdminPage(title, description, url_name, f"{app_label}.view_{model_name}", in_navbar)


SECTIONS = {
    "Catalogue": [
        _list_model(
            "catalogue.restaurant",
            "Restaurants",
            "Edit, tag, hide, close and merge.",
            in_navbar=True,
        ),
        _list_model(
            "catalogue.city", "Cities", "Rename, merge, or remove the sample.", in_navbar=True
        ),
        _list_model(
            "catalogue.tag", "Tags", "Their facets, weights and other names.", in_navbar=True
        ),
        _list_model("catalogue.synonym", "Synonyms", "More phrases for the search box."),
        _list_model("catalogue.dish", "Dishes", "Prices, and what is available.", in_navbar=True),
        _list_model("catalogue.category", "Menu categories", "The headings on menus."),
    ],
    "Your guide": [
        _list_model("guide.editoriallist", "Lists", "Ordered picks, each with a blurb."),
        _list_model("guide.datasource", "Data sources", "The credits that licences require."),
        _list_model(
            "guide.sitesettings", "Site settings", "Name, logo, colour, legal texts and maps."
        ),
    ],
    "Import and tidy": [
        AdminPage(
            "Import",
            "Restaurants, menus or orders, with a preview.",
            "imports_upload_add",
            "imports.add_upload",
            in_navbar=True,
        ),
        _list_model("imports.upload", "Uploads", "Recent files, with their previews and reports."),
        _list_model("imports.importrun", "Past imports", "Revert any of them."),
        AdminPage(
            "Export",
            "Every restaurant, as CSV.",
            "imports_upload_export",
            "catalogue.view_restaurant",
        ),
        AdminPage(
            "Review guesses",
            "Confirm inferred prices and moods, by keyboard.",
            "review",
            "catalogue.change_restaurant",
        ),
        AdminPage(
            "Tidy tags", "Accept or dismiss proposed merges.", "tidy_tags", "catalogue.delete_tag"
        ),
        AdminPage(
            "Tidy menu categories",
            "The same for the headings on menus.",
            "tidy_categories",
            "catalogue.delete_category",
        ),
    ],
    "How it is going": [
        AdminPage(
            "Dashboard",
            "Choices, dead ends and gaps in the data.",
            "dashboard",
            "curation.view_dashboard",
            in_navbar=True,
        ),
        AdminPage(
            "Referrals",
            "Choices and clicks for each restaurant.",
            "referrals",
            "curation.view_dashboard",
        ),
        _list_model(
            "visits.visit", "Visits", "Replay any of them: why this order?", in_navbar=True
        ),
        _list_model("experiments.experiment", "Experiments", "Compare rankings on real visitors."),
        AdminPage("Export events", "Every click, as CSV.", "export_events", "visits.view_visit"),
        _list_model("visits.order", "Orders", "What was ordered where."),
        _list_model(
            "visits.failedsearch",
            "Failed searches",
            "Words that found nothing, or were not understood.",
        ),
    ],
    "History": [
        _list_model("curation.merge", "Merges", "Undo any of them."),
        _list_model("catalogue.tombstone", "Deleted items", "What imports will not bring back."),
        _list_model("admin.logentry", "Changes", "Who changed what."),
    ],
    "Models and tasks": [
        _list_model(
            "learning.trainingstate", "Models", "Retrain, roll back and release.", in_navbar=True
        ),
        _list_model(
            "learning.modelversion", "Model versions", "Their figures, and what the checks found."
        ),
        _list_model("visits.actionscore", "Event scores", "What each click counts for."),
        _list_model(
            "django_tasks_database.dbtaskresult",
            "Background tasks",
            "Mail, imports and retrains that wait or failed.",
        ),
    ],
    "People and access": [
        _list_model("accounts.user", "Users", "Accounts of staff and diners."),
        _list_model("auth.group", "Groups", "Who may do what."),
        _list_model("accounts.visitor", "Visitors", "Find someone’s history, or erase it."),
        _list_model("accounts.apikey", "API keys", "Make and revoke keys."),
        _list_model("axes.accessattempt", "Failed sign-ins", "Delete one to lift its lockout."),
    ],
}


def get_sections(request: HttpRequest) -> dict[str, list[NavigationLink]]:
    """Return the links that `request.user` may open, by section title."""
    urls = {page: page.url for pages in SECTIONS.values() for page in pages}
    current_url = max((url for url in urls.values() if request.path.startswith(url)), default=None)
    sections = {
        title: [
            NavigationLink(page, urls[page], is_current=urls[page] == current_url)
            for page in pages
            if request.user.has_perm(page.permission)
        ]
        for title, pages in SECTIONS.items()
    }
    return {title: links for title, links in sections.items() if links}
