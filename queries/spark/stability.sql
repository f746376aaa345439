-- Each criterion's accuracy in :run, over the cases that have it.
WITH attempts AS (
    SELECT case_id, repeat, outcome = 'error' AS app_failed FROM results WHERE run_id = :run
), checked AS (
    -- A criterion that is checked twice passes when both checks do.
    SELECT case_id, repeat, criterion, bool_and(verdict = 'PASS') AS passed
    FROM scores WHERE run_id = :run AND verdict IS NOT NULL
    GROUP BY ALL
), cases AS (
    -- An app error fails every criterion that the case is known to have.
    SELECT case_id, criterion,
        2 * count_if(passed AND NOT app_failed) > count_if(passed IS NOT NULL OR app_failed) AS passed
    FROM (SELECT DISTINCT case_id, criterion FROM checked)
    JOIN attempts USING (case_id)
    LEFT JOIN checked USING (case_id, repeat, criterion)
    GROUP BY case_id, criterion
)
SELECT criterion, count_if(passed) AS passed, count(*) AS total, count_if(passed) / count(*) AS accuracy
FROM cases
GROUP BY criterion
ORDER BY accuracy, criterion
