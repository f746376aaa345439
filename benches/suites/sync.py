"""Syncing through a shared folder."""

import workspaces
from measure import Job, heading, once, row
from tools import CACHE, FLIPSIDE, call, emptied


def main() -> None:
    heading("Sync through a folder", "Step", "Day", "Year")
    columns = []
    for source in [workspaces.day(), workspaces.year()]:
        folder = emptied(CACHE / "syncing")
        ours, remote = workspaces.copy_of(source, folder / "ours"), emptied(folder / "remote")
        sync = [FLIPSIDE, "sync", remote, "--workspace"]
        timings = {"The first, sending everything": once(Job("first", [*sync, ours]))}
        timings["With nothing new"] = once(Job("idle", [*sync, ours]))
        file = workspaces.generate("runs", emptied(CACHE / "incoming"), 365) / "000.jsonl"
        call(FLIPSIDE, "--workspace", ours, "import", file)
        timings["Sending one run"] = once(Job("one", [*sync, ours]))
        limits = ["--app", "app3", "--since", "2100-01-01"]
        timings["A new CI job fetching its baseline"] = once(Job("job", [*sync, folder / "job", *limits]))
        columns.append(timings)
    for step, day in columns[0].items():
        row(step, day, columns[1][step])
