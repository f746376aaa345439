"""`inspect_logs.py write|read_eval_log|samples_df PATH`: Inspect's own writer and readers."""

import sys
import tempfile

from inspect_ai.log import read_eval_log, write_eval_log

CASES, REAL_CASES = 10_000, 50


def write(folder: str) -> None:
    """Inspect runs a few cases on its mock model, and their samples are repeated under new ids."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes, match

    outputs = [ModelOutput.from_content("mock", f"I make it {index % 7}. " * 8) for index in range(REAL_CASES)]
    for output in outputs:
        output.usage = ModelUsage(input_tokens=30, output_tokens=40, total_tokens=70)
    dataset = [Sample(f"What is left of {index} after taking sevens?", target="3") for index in range(REAL_CASES)]
    with tempfile.TemporaryDirectory() as logs:
        model = get_model("mockllm/model", custom_outputs=outputs)
        [small] = eval(Task(dataset, scorer=[includes(), match()]), model=model, log_dir=logs, display="none")
        log = read_eval_log(small.location)
    real = log.samples or []
    changes = ({"id": f"case-{index}", "uuid": f"{index:022}"} for index in range(CASES))
    log.samples = [real[index % REAL_CASES].model_copy(update=change) for index, change in enumerate(changes)]
    log.eval.dataset.samples, log.eval.dataset.sample_ids = CASES, [sample.id for sample in log.samples]
    log.reductions = None
    write_eval_log(log, f"{folder}/log.eval")
    write_eval_log(log, f"{folder}/log.json")


action, path = sys.argv[1:]
if action == "write":
    write(path)
elif action == "samples_df":
    from inspect_ai.analysis import samples_df

    print(len(samples_df(path, quiet=True)))
else:
    print(len(read_eval_log(path).samples or []))
