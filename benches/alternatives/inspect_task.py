"""`inspect_task.py CASES URL LOGS`: Inspect sends each case to an app, 32 at a time."""

import sys

import httpx
from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import Generate, Solver, TaskState, solver

cases, url, logs = sys.argv[1:]
client = httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=32), timeout=60)


@solver  # type: ignore[untyped-decorator]
def app() -> Solver:
    async def solve(state: TaskState, _: Generate) -> TaskState:
        reply = await client.post(url, json={"input": state.input_text})
        state.output = ModelOutput.from_content("app", reply.json()["output"])
        return state

    return solve


task = Task(json_dataset(cases, FieldSpec(id="case_id", target="expected")), solver=app(), scorer=includes())
[log] = eval(task, model="none/none", max_samples=32, log_dir=logs, display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
