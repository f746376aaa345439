"""Seeded, synthetic pairs of runs in unusual shapes. As a program: `odd_shapes.py SHAPE FOLDER`."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path

import synthetic

Fields = Callable[[random.Random, random.Random], dict[str, object]]


def prose(rng: random.Random, sentences: int) -> str:
    return str(json.loads(f'"{synthetic.text(rng, sentences)}"'))


def verdicts(run: random.Random, criteria: int) -> dict[str, str]:
    return {f"criterion-{n}": "FAIL" if run.random() < 0.1 / criteria else "PASS" for n in range(criteria)}


def usual(case: random.Random, run: random.Random) -> dict[str, object]:
    """`case` draws what both runs share, and `run` what differs."""
    return {"input": prose(case, 1), "output": prose(run, 1), "scores": verdicts(run, 3)}


def many_criteria(case: random.Random, run: random.Random) -> dict[str, object]:
    return usual(case, run) | {"scores": verdicts(run, 500)}


def many_tags(case: random.Random, run: random.Random) -> dict[str, object]:
    return usual(case, run) | {"tags": [f"tag-{n}" for n in case.sample(range(5000), 5)]}


def transcripts(case: random.Random, run: random.Random) -> dict[str, object]:
    roles = ["user", "assistant", "tool", "assistant"] * 100
    return usual(case, run) | {"messages": [{"role": role, "content": prose(run, 6)} for role in roles]}


def japanese(case: random.Random, run: random.Random) -> dict[str, object]:
    """Kana and kanji with no spaces. A run changes one letter in fifty."""
    letters = [chr(code) for code in [*range(0x3042, 0x3093), *range(0x4E00, 0x4E80)]] + ["。", "、"] * 4
    output = (run.choice(letters) if run.random() < 0.02 else letter for letter in case.choices(letters, k=2000))
    return usual(case, run) | {"input": "".join(case.choices(letters, k=200)), "output": "".join(output)}


SHAPES: dict[str, tuple[str, int, Fields]] = {
    "usual": ("400 short cases", 400, usual),
    "cases": ("200,000 cases", 200_000, usual),
    "criteria": ("400 cases of 500 criteria", 400, many_criteria),
    "tags": ("10,000 cases in 5,000 tags", 10_000, many_tags),
    "transcripts": ("200 cases of 400 messages", 200, transcripts),
    "japanese": ("2,000 cases of 2,000 Japanese letters", 2000, japanese),
}

if __name__ == "__main__":
    _, cases, fields = SHAPES[sys.argv[1]]
    for name in ["old", "new"]:
        run = random.Random(name)
        rows = ({"case_id": f"c{n}"} | fields(random.Random(n), run) for n in range(cases))
        with (Path(sys.argv[2]) / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
