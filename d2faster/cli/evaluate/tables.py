"""Prints rows of named figures."""

import json
from typing import Any


def print_table(rows: dict[str, dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows))
        return
    columns, width = list(dict.fromkeys(name for row in rows.values() for name in row)), max(map(len, rows))
    print(" " * width, *(f"{name:>8}" for name in columns))
    for title, row in rows.items():
        print(title.ljust(width), *(str(row.get(name, "")).rjust(max(8, len(name))) for name in columns))
