"""Background deduplication."""

from importlib import import_module

from django.tasks import task
from django_tasks_db.models import DBTaskResult

from entree.common.exceptions import ApplicationError
from entree.common.locks import LockUnavailableError
from entree.curation.deduplication.decisions import accept_spellings
from entree.curation.deduplication.subjects import SUBJECTS, DeduplicationSubject

JOBS = ("ngrams", "embeddings", "spellings")


@task()
def run_deduplication(subject_key: str, job: str) -> str:
    """Run one of `JOBS` on `SUBJECTS[subject_key]`, and return a message for the curator."""
    subject = SUBJECTS[subject_key]
    try:
        if job == "spellings":
            return f"Accepted {accept_spellings(subject):,} spellings."
        # Imported late, to keep scikit-learn out of the web process.
        proposals = import_module("entree.curation.deduplication.proposals")
        vectorizer = proposals.get_vectorizer("" if job == "embeddings" else None)
        count = len(proposals.generate_proposals(subject, vectorizer))
    except LockUnavailableError:
        raise  # the worker retries it
    except ApplicationError as error:
        return str(error)
    return f"Found {count:,} by {vectorizer.name}."


def get_last_run(subject: DeduplicationSubject) -> DBTaskResult | None:
    runs = DBTaskResult.objects.filter(task_path=run_deduplication.module_path)
    return runs.filter(args_kwargs__args__0=subject.key.value).order_by("enqueued_at").last()
