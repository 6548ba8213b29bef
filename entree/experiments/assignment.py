"""Assigns visitors to variants, by a hash that is the same in every process."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from django.db import connection
from django.db.models import Prefetch

from entree.accounts.models import Visitor
from entree.experiments.models import Enrollment, Experiment, Variant

# This runs on every request for dishes. Compiling it with the ORM takes as long as the ranking.
_ENROLLMENT_SQL = """
    SELECT id, variant_id FROM experiments_enrollment WHERE experiment_id = %s AND visitor_id = %s
"""


class Assignment(NamedTuple):
    enrollment_id: int
    variant: Variant


@dataclass(frozen=True)
class RunningExperiment:
    """An experiment with its variants, which needs no query to name or to choose one."""

    experiment: Experiment
    variants: dict[int, Variant]  # by primary key, the control first

    def choose_variant(self, unit_key: str) -> Variant:
        """Hash `unit_key` with the experiment's name, so that experiments split independently."""
        digest = hashlib.sha256(f"{self.experiment.name}:{unit_key}".encode()).digest()
        return list(self.variants.values())[int.from_bytes(digest) % len(self.variants)]

    def enroll_visitor(self, visitor: Visitor) -> Assignment | None:
        """Return the assignment of `visitor`, and store it the first time.

        Return None if they have turned learning off, or have not agreed to a study.
        """
        if not visitor.learns:
            return None
        if (assignment := self.find_assignment(visitor)) or self.experiment.is_study:
            return assignment
        return self._store_enrollment(visitor, self.choose_variant(visitor.key))

    def enroll_anonymous_visit(self, token: str) -> Assignment | None:
        if self.experiment.is_study:
            return None
        variant = self.choose_variant(token)
        return Assignment(self.experiment.enrollments.create(variant=variant).pk, variant)

    def enroll_participant(self, visitor: Visitor, code: str) -> Assignment | None:
        """Record the consent of `visitor`. One `code` gets one variant on every device."""
        return self._store_enrollment(visitor, self.choose_variant(code or visitor.key), code)

    def find_assignment(self, visitor: Visitor) -> Assignment | None:
        with connection.cursor() as cursor:
            cursor.execute(_ENROLLMENT_SQL, [self.experiment.pk, visitor.pk])
            row = cursor.fetchone()
        return row and Assignment(row[0], self.variants[row[1]])

    def _store_enrollment(
        self, visitor: Visitor, variant: Variant, code: str = ""
    ) -> Assignment | None:
        """Return the stored assignment, which is an earlier one if `visitor` has any."""
        enrollment = Enrollment(
            experiment=self.experiment, visitor=visitor, variant=variant, participant_code=code
        )
        Enrollment.objects.bulk_create([enrollment], ignore_conflicts=True)
        return self.find_assignment(visitor)


def load_running_experiment(city_id: int) -> RunningExperiment | None:
    variants = Variant.objects.select_related("model_version").defer("model_version__arrays")
    running = Experiment.objects.filter(city=city_id, ended_at=None)
    if experiment := running.prefetch_related(Prefetch("variants", variants)).first():
        return RunningExperiment(experiment, {v.pk: v for v in experiment.variants.all()})
    return None
