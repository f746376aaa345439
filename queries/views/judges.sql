-- One row for each judge version that is configured, scores production or has a verdict on record,
-- with its status: uncalibrated, trusted or untrusted.
SELECT judge_id, judge_version, rubric_version, status, since
FROM calibrations
