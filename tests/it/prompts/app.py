"""An interviewer whose marks follow its prompt, and a model that edits prompts from a script."""

import json
import os
import sys

for line in sys.stdin:
    call = json.loads(line)
    if sys.argv[1] == "writer":
        with open("asked.jsonl", "a") as asked:
            asked.write(line)
        with open("asked.jsonl") as asked, open("replies.json") as replies:
            text = json.load(replies)[len(asked.readlines()) - 1]
        print(json.dumps({"output": text, "tokens_in": 1000, "tokens_out": 100}), flush=True)
        continue
    said, candidate = call["input"], call["candidate"]
    prompt = candidate["prompt"] or ""
    has_rule = "lift is BAD" in prompt and not os.path.exists("off-day")
    is_strict = "Be strict" in prompt or candidate["model"] == "weak-1"
    marks = {
        "transport": "BAD" if "cousin" in said and has_rule else "GOOD",
        "pay": "BAD" if "suppose" in said and is_strict else "GOOD",
    }
    reply = {"output": marks, "reasoning": f"They said: {said}"}
    print(json.dumps(reply if os.path.exists("free") else {**reply, "cost_usd": 0.01}), flush=True)
