"""Tables and reports to a workbook, against pandas with XlsxWriter."""

from pathlib import Path

from measure import Job, heading, race, row, side_by_side
from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, made, python
from workspaces import pair

COLUMNS = "case_id, outcome, passed, input, expected, output, latency_ms, cost_usd"
QUERY = f"SELECT {COLUMNS} FROM results WHERE run_id = 'new'"


def prepared(cases: int, is_long: bool) -> Path:
    """A workspace with two runs, and the tables to export as Parquet, which pandas reads quickest."""

    def build(folder: Path) -> None:
        flipside = [FLIPSIDE, "--workspace", folder / "workspace"]
        for run, file in zip(["old", "new"], pair(cases, is_long), strict=True):
            call(*flipside, "import", file, "--run-id", run, "--app", "app")
        call(*flipside, "sql", QUERY, "--to", folder / "query.parquet")
        call(*flipside, "export", "new", "--baseline", "old", "--to", folder / "cases.parquet")

    return made(f"export-{cases}-{int(is_long)}", build)


def ours(name: str, folder: Path, *command: object) -> Job:
    return Job(name, [FLIPSIDE, "--workspace", folder / "workspace", *command])


def pandas(name: str, table: Path, out: Path) -> Job:
    return Job(name, [python(), BENCHES / "alternatives" / "to_xlsx.py", table, out / "pandas.xlsx"])


def main() -> None:
    out, goal = emptied(CACHE / "exported"), "2 times pandas"
    large, usual = prepared(100_000, is_long=False), prepared(400, is_long=True)
    report = ["export", "new", "--baseline", "old", "--to"]
    race(
        "A query's 100,000 rows of 8 columns to xlsx",
        goal,
        ours("Flipside", large, "sql", QUERY, "--to", out / "query.xlsx"),
        pandas("pandas with XlsxWriter", large / "query.parquet", out),
        rounds=3,
    )
    for title, folder, rounds in [("100,000 short cases", large, 1), ("400 cases at 8 KB", usual, 5)]:
        race(
            f"The report on {title} to xlsx",
            goal,
            ours("Flipside, every tab", folder, *report, out / "report.xlsx"),
            pandas("pandas with XlsxWriter, the tab of all cases alone", folder / "cases.parquet", out),
            rounds=rounds,
        )
    heading("The report on 100,000 short cases to other formats", "Format", "Time and memory")
    endings = ["csv", "parquet", "json", "html", "md", "xml"]
    for timing in side_by_side(*(ours(end, large, *report, out / f"report.{end}") for end in endings), rounds=1):
        row(timing.name, timing)
