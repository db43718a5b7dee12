"""How a training table was read, which is also how new rows are to be read."""

from dataclasses import dataclass, field
from typing import Any, Literal, cast

from engplvm.data import ColumnKind, ColumnUse
from engplvm.runtime import records
from engplvm.tables.options import Decimal

Contents = Literal["number", "boolean", "date", "text", "empty"]
Role = Literal["feature", "covariate", "time", "size_factor", "target", "id", "label", "ignored"]
INPUT_ROLES = ("feature", "covariate", "time", "size_factor")


@dataclass
class Column:
    name: str
    type: Contents
    missing: int
    role: Role
    reason: str
    problem: str | None = None  # why a job that gives this column its role is refused
    column_type: str | None = None  # what it is, or would be, as a feature; None if it cannot be
    type_reason: str | None = None
    levels: list[str] = field(default_factory=list)  # of text, whose values are indices into these
    known_numbers: list[float] = field(default_factory=list)  # of a binary or categorical column
    missing_codes: list[float] = field(default_factory=list)
    low: float | None = None  # its least and
    high: float | None = None  # its greatest number

    @property
    def kind(self) -> ColumnKind:
        return ColumnKind(self.column_type or "continuous", self.levels, cast(ColumnUse, self.role))


@dataclass(frozen=True)
class Layout:
    rows: int
    columns: list[Column]
    has_header: bool = True
    separator: str | None = None
    decimal: Decimal | None = "."
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # the spellings that the user added
    layer: str | None = None  # of AnnData, unless its X was read

    @property
    def inputs(self) -> list[Column]:
        """The columns of a job's values, in their order."""
        return [column for column in self.columns if column.role in INPUT_ROLES]

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns if column.role == "feature"]

    def named(self, role: Role) -> str | None:
        """The column that has this role."""
        return next((column.name for column in self.columns if column.role == role), None)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "columns": [dict(vars(column)) for column in self.columns],
            "features": self.features,
            "id_column": self.named("id"),
            "label": self.named("label"),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Layout":
        return records.restore(record, cls)

    @classmethod
    def of_numbers(cls, names: list[str], *, has_header: bool = True) -> "Layout":
        """For a model that was saved with nothing but the names of its columns."""
        return cls(
            0, [Column(name, "number", 0, "feature", "numbers") for name in names], has_header
        )
