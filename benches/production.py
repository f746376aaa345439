"""Seeded, synthetic production records. As a program: `production.py FUNCTION FOLDER [NUMBER...]`."""

import json
import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

from synthetic import APPS, CRITERIA, FIRST_DAY, text

SCORES_A_DAY = 20_000
TASKS_A_TEST, TASKS_A_USER = 4_000, 4
TAGS = [f'["topic-{topic}","{language}"]' for topic in range(10) for language in ["en", "es"]]


def moment(day: int, share: float) -> str:
    return (FIRST_DAY + timedelta(days=day, seconds=int(share * 86_400))).isoformat()


def scores(folder: Path, first: int, count: int) -> None:
    """scores.jsonl. Only the traces that fail or are flagged, about one in seven, carry their text."""
    with (folder / "scores.jsonl").open("w") as file:
        for day in range(first, first + count):
            rng = random.Random(day)
            version = f'"prompt_version":"v{day // 7 + 1}","model":"model-a","judge_id":"quality","judge_version":"1"'
            for index in range(SCORES_A_DAY):
                is_flagged = rng.random() < 0.03
                has_failed = rng.random() < (0.6 if is_flagged else 0.11)
                texts = f',"input":"{text(rng, 1)}","output":"{text(rng, 2)}"' if is_flagged or has_failed else ""
                file.write(
                    f'{{"trace_id":"{rng.getrandbits(96):024x}","app":"app{index % APPS}",{version},'
                    f'"sample_reason":"{"thumbs_down" if is_flagged else "random"}",'
                    f'"criterion":"criterion-{rng.randrange(CRITERIA)}","verdict":"{"FAIL" if has_failed else "PASS"}",'
                    f'"scored_at":"{moment(day, index / SCORES_A_DAY)}","hedged":{int(rng.random() < 0.2)},'
                    f'"cost_usd":0.0035,"tags":{rng.choice(TAGS)}{texts}}}\n'
                )


def releases(folder: Path) -> None:
    """From runs.json: a release of each run, an A/B test of every second one, and some incidents."""
    rng = random.Random(3)
    with (
        (folder / "releases.csv").open("w") as released,
        (folder / "outcomes.csv").open("w") as outcomes,
        (folder / "incidents.csv").open("w") as incidents,
    ):
        released.write("release,app,run_id,released_at\n")
        outcomes.write("release,app,arm,user_id,success,thumbs_down,latency_ms,cost_usd,at\n")
        incidents.write("incident_id,release,app,at,input,expected\n")
        for number, run in enumerate(json.loads((folder / "runs.json").read_text())):
            release, at = f"release-{number},{run['app']}", datetime.fromisoformat(run["created_at"]).isoformat()
            released.write(f"{release},{run['run_id']},{at}\n")
            if number % 15 == 3:
                incidents.write(f"incident-{number},{release},{at},question {number},answer {number}\n")
            effect = rng.choice([0, 0, 0, 0.1, -0.15])
            for user in range(TASKS_A_TEST // TASKS_A_USER if number % 2 else 0):
                is_treated, skill = rng.random() < 0.05, rng.betavariate(8, 2)
                who = f"{release},{'treatment' if is_treated else 'control'},u{user}"
                outcomes.writelines(
                    f"{who},{int(rng.random() < skill + effect * is_treated)},{int(rng.random() < 0.03)},"
                    f"{int(300 + 900 * rng.random())},0.004,{at}\n"
                    for _ in range(TASKS_A_USER)
                )


def traces(folder: Path, count: int) -> None:
    """traces.jsonl: a day of requests at about 650 bytes each, of which 0.3% are flagged."""
    rng = random.Random(4)
    with (folder / "traces.jsonl").open("w") as file:
        for index in range(count):
            flag = rng.random()
            file.write(
                f'{{"trace_id":"{rng.getrandbits(96):024x}","at":"{moment(0, index / count)}",'
                f'"app":"app{index % APPS}","prompt_version":"v1","model":"model-a",'
                f'"user_id":"u{rng.randrange(200_000)}",'
                f'"input":"{text(rng, 2)}","output":"{text(rng, 3)}","tags":{rng.choice(TAGS)},'
                f'"thumbs_down":{"true" if flag < 0.002 else "false"},'
                f'"escalated":{"true" if flag > 0.999 else "false"}}}\n'
            )


if __name__ == "__main__":
    function, folder, *numbers = sys.argv[1:]
    globals()[function](Path(folder), *map(int, numbers))
