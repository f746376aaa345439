"""An example target. Flipside writes one case to standard input as JSON, and reads JSON back.

Replace `answer` with a call to your app's real entry point. Logs go to standard error.
"""

import json
import sys
from typing import Any


def answer(question: str, policy: dict[str, Any]) -> str:
    """A stand-in for a support assistant. It calls no model."""
    words = question.lower()
    if "refund" in words or "return" in words:
        return f"You can return it within {policy['return_days']} days."
    if "shipping" in words:
        return f"Shipping costs ${policy['shipping_usd']}."
    return "I will pass this on to a colleague."


# A line for each case, so this also works with `worker = true`.
for line in sys.stdin:
    request = json.loads(line)
    # request["candidate"] has the prompt, the model and the overrides that this run tries.
    output = answer(request["input"], request["context"])
    print(json.dumps({"output": output}), flush=True)
