"""Fill the tables of docs/speed.md from the benchmark results in results/benchmarks/."""

import json
import re
from pathlib import Path

from hyperghost.benchmarks import output
from hyperghost.benchmarks.timing import Row
from hyperghost.files import write_text

CHECKOUT = Path(__file__).resolve().parent.parent
PAGE = CHECKOUT / "docs" / "speed.md"


def _table(marker: re.Match[str]) -> str:
    name = marker[1]
    found = json.loads((CHECKOUT / "results" / "benchmarks" / f"{name}.json").read_bytes())
    (rows,) = found["suites"].values()
    machine = f"{found['hardware']}, {found['cores']} cores, torch {found['versions']['torch']}:"
    lines = [output.line(Row(**row)) for row in rows]
    return "\n".join([f"<!-- {name} -->", machine, "", output.HEADER, *lines, "<!-- end -->"])


def filled() -> str:
    return re.sub(r"(?s)<!-- ([\w-]+) -->.*?<!-- end -->", _table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    write_text(PAGE, filled())
