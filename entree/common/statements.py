"""SQL that is compiled once, for requests on which the ORM would take longer than the database.

Values go in and come out as the driver has them: JSON is text, and a boolean can be 0 or 1.
"""

from functools import cache, cached_property
from typing import Any

from django.db import connection
from django.db.models import Expression, Model, QuerySet
from django.db.models.query import RawQuerySet


class Parameter(Expression):
    """A placeholder in the filter of a `CompiledQuery`."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, *args: Any, **kwargs: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class CompiledQuery:
    """Runs `queryset`, which is filtered by instances of `Parameter`."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        self._queryset = queryset

    @cached_property
    def _statement(self) -> tuple[str, tuple[Any, ...]]:
        return self._queryset.query.sql_with_params()

    def fetch_rows(self, **values: Any) -> list[tuple[Any, ...]]:
        """Return the rows of a `values_list`. `values` has an item for each `Parameter`."""
        with connection.cursor() as cursor:
            cursor.execute(*self._bind_parameters(values))
            return cursor.fetchall()

    def fetch_instances(self, **values: Any) -> list[Any]:
        """Like `fetch_rows`, for a queryset of model instances, whose fields are converted."""
        sql, arguments = self._bind_parameters(values)
        return list(RawQuerySet(sql, self._queryset.model, params=arguments))

    def _bind_parameters(self, values: dict[str, Any]) -> tuple[str, tuple[Any, ...]]:
        sql, parameters = self._statement
        return sql, tuple(values[p.name] if isinstance(p, Parameter) else p for p in parameters)


def insert_row(model: type[Model], **values: Any) -> int:
    """Insert `values` by column, and return the new id. Python defaults and signals are skipped."""
    with connection.cursor() as cursor:
        cursor.execute(_compile_insert(model._meta.db_table, tuple(values)), tuple(values.values()))
        return cursor.fetchall()[0][0]  # SQLite commits only after the last row is read


@cache
def _compile_insert(table: str, columns: tuple[str, ...]) -> str:
    names = ", ".join(map(connection.ops.quote_name, columns))
    placeholders = ", ".join(["%s"] * len(columns))
    return f"INSERT INTO {table} ({names}) VALUES ({placeholders}) RETURNING id"
