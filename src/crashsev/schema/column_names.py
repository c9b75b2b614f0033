"""How tables link, and the names of the columns that come from linked tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from crashsev.support.validation import StrictModel

# It names a folder between stages.
TableName = Annotated[str, Field(pattern=r"^\w[\w -]*$")]


class Link(StrictModel):
    """How another table's rows belong to the target's. `on` maps our key columns to its own.

    Its one matching row is joined. If it has `many`, they are summarised. A table that lacks
    those columns gets them `through` a link of its own.
    """

    table: TableName
    on: dict[str, str] = Field(min_length=1)
    many: bool = False
    through: "Link | None" = None


@dataclass(frozen=True)
class ColumnName:
    """A column of the target's own `table` (None), a joined one, or a summary of linked rows.

    It prints as a declaration spells it: `Crash: Speed` is joined, and `Units: (rows)`,
    `Units: Age (max)` and `Units: Type = Bus` summarise several rows, whatever their order.
    """

    table: str | None
    column: str = ""
    summary: Literal["rows", "min", "max", "count"] | None = None
    level: str = ""  # The one whose rows are counted.

    @classmethod
    def parse(cls, name: str, links: Sequence[Link]) -> Self:
        for link in links:
            if (rest := name.removeprefix(f"{link.table}: ")) == name:
                continue
            found = re.fullmatch(r"(.*?) ?(?:\((rows|min|max)\)|= (.*))", rest, re.S)
            if not (found and link.many):
                return cls(link.table, rest)
            summary: Any = found[2] or "count"
            return cls(link.table, found[1], summary, found[3] or "")
        return cls(None, name)

    @property
    def source(self) -> str:
        """The column that it is made from, as in `Units: Age`."""
        return f"{self.table}: {self.column}" if self.table else self.column

    def __str__(self) -> str:
        if self.summary == "count":
            return f"{self.source} = {self.level}"
        return f"{self.source.rstrip()} ({self.summary})" if self.summary else self.source
