from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.urls import reverse

from entree.common.commands import BackgroundCommand
from entree.common.exceptions import ApplicationError
from entree.curation.deduplication.decisions import accept_spellings
from entree.curation.deduplication.proposals import generate_proposals, get_vectorizer
from entree.curation.deduplication.report import write_report
from entree.curation.deduplication.subjects import SUBJECTS, DeduplicationSubject
from entree.curation.models import Proposal
from recommender.deduplication.vectorizers import NGRAM_VECTORIZER, NameVectorizer


class Command(BackgroundCommand):
    help = "Propose merges and groups of tags and menu categories, or measure the clustering."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", nargs="?", choices=["propose", "report"], default="propose")
        parser.add_argument(
            "--embeddings",
            nargs="?",
            const="",
            metavar="MODEL",
            help="Compare meanings, with a small English model or any that fastembed lists.",
        )
        parser.add_argument(
            "--accept-spellings", action="store_true", help="Apply the spelling fixes at once."
        )
        parser.add_argument("--out", type=Path, metavar="DIR", help="The report's directory.")

    def handle(self, action: str, embeddings: str | None, out: Path | None, **options: Any) -> None:
        if (action == "report") != bool(out):
            raise ApplicationError("Give `report` and --out together: entree tidy report --out DIR")
        vectorizer = get_vectorizer(embeddings)
        if out:
            vectorizers = list(dict.fromkeys([NGRAM_VECTORIZER, vectorizer]))
            self.stdout.write(str(write_report(vectorizers, out)))
            return
        for subject in SUBJECTS.values():
            self._propose_changes(subject, vectorizer, options["accept_spellings"])

    def _propose_changes(
        self, subject: DeduplicationSubject, vectorizer: NameVectorizer, should_accept: bool
    ) -> None:
        counts = Counter(proposal.kind for proposal in generate_proposals(subject, vectorizer))
        if should_accept:
            counts[Proposal.Kind.SPELLING] = accept_spellings(subject)
        self.stdout.write(
            f"{subject.key.label}: {counts[Proposal.Kind.MERGE]:,} merges, "
            f"{counts[Proposal.Kind.GROUP]:,} groups and "
            f"{counts[Proposal.Kind.SPELLING]:,} spelling fixes{' (made)' * should_accept}. "
            f"Decide at {reverse(f'admin:tidy_{subject.key}')}."
        )
