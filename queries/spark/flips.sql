-- The cases that broke or were fixed between :baseline and :run.
WITH cases AS (
    SELECT run_id, case_id, min(case_outcome) AS outcome,
        min(input_hash) AS input_hash, min(expected_hash) AS expected_hash
    FROM results WHERE run_id IN (:baseline, :run)
    GROUP BY run_id, case_id
)
SELECT case_id, if(old.outcome = 'pass', 'broken', 'fixed') AS flip
FROM cases old JOIN cases new USING (case_id)
WHERE old.run_id = :baseline AND new.run_id = :run
    -- A case that the baseline did not judge, or that has been edited, is left out.
    AND old.outcome IN ('pass', 'fail')
    AND coalesce(old.input_hash = new.input_hash, true)
    AND coalesce(old.expected_hash = new.expected_hash, true)
    AND (old.outcome = 'pass') != (new.outcome = 'pass')
ORDER BY flip, case_id
