"""`promptfoo_results.py FOLDER`: repeats the rows of small.json, which promptfoo wrote, under new ids."""

import json
import sys
import uuid
from pathlib import Path
from typing import Any

CASES = 10_000

folder = Path(sys.argv[1])
document = json.loads((folder / "small.json").read_text())
real = document["results"]["results"]
rows: list[dict[str, Any]] = [
    dict(real[index % len(real)], id=str(uuid.UUID(int=index)), testIdx=index) for index in range(CASES)
]
for index, row in enumerate(rows):
    row["testCase"] = dict(row["testCase"], description=f"case-{index}")
document["results"]["results"] = rows
document["config"]["tests"] = [row["testCase"] for row in rows]
(folder / "results.json").write_text(json.dumps(document, indent=2))
