from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import psycopg

Database = psycopg.Connection[tuple[Any, ...]]

# When the transaction that wrote a row committed, as `time.time()` has it.
COMMITTED_AT = "extract(epoch FROM pg_xact_commit_timestamp({}.xmin))::float8"


@dataclass
class Findings:
    # How much there was to check. A run in which these are zero proves nothing.
    checked: Counter[str] = field(default_factory=Counter)
    broken: Counter[str] = field(default_factory=Counter)
    examples: dict[str, object] = field(default_factory=dict)

    def add(self, problem: str, example: object) -> None:
        self.broken[problem] += 1
        self.examples.setdefault(problem, example)

    def add_rows(self, problem: str, database: Database, query: str) -> None:
        for row in database.execute(query):
            self.add(problem, row)
