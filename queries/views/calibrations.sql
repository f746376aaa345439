-- One row for each judge version, against people's verdicts, as `flipside judge calibration` gives it.
SELECT unnest(from_json(coalesce(getvariable('calibrations'), '[]'), '[{
    "judge_id": "VARCHAR", "judge_version": "VARCHAR", "rubric_version": "VARCHAR", "status": "VARCHAR",
    "cases": "BIGINT", "agreement": "DOUBLE", "fail_recall": "DOUBLE", "fail_recall_interval": ["DOUBLE"],
    "kappa": "DOUBLE", "human_kappa": "DOUBLE", "both_pass": "BIGINT", "both_fail": "BIGINT",
    "missed": "BIGINT", "false_alarms": "BIGINT", "judge_errors": "BIGINT", "missed_failures": ["VARCHAR"],
    "disputes": ["VARCHAR"], "since": "TIMESTAMP"
}]'), max_depth := 2)
