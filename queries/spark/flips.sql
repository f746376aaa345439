-- The cases that broke or were fixed between :baseline and :run.
WITH attempts AS (
    SELECT * FROM results WHERE run_id IN (:baseline, :run)
), checks AS (
    SELECT run_id, case_id, repeat, criterion, verdict
    FROM scores WHERE run_id IN (:baseline, :run) AND verdict IS NOT NULL
), criteria AS (
    SELECT case_id, criterion, count(DISTINCT run_id) = 2 AS is_shared FROM checks GROUP BY ALL
), on_shared AS (
    -- Each attempt again, on the criteria that both runs gave its case.
    SELECT run_id, case_id, repeat, bool_and(verdict = 'PASS') AS passes, bool_or(verdict = 'FAIL') AS fails
    FROM checks JOIN criteria USING (case_id, criterion) WHERE is_shared
    GROUP BY ALL
), cases AS (
    SELECT run_id, case_id, min(case_outcome) AS outcome,
        min(input_hash) AS input_hash, min(expected_hash) AS expected_hash, min(spelling_hash) AS spelling_hash,
        2 * count(if(passes AND outcome != 'error', 1, NULL)) > count(*) AS passes_shared,
        2 * count(if(fails AND outcome != 'error', 1, NULL)) >= count(*) AS fails_shared
    FROM attempts LEFT JOIN on_shared USING (run_id, case_id, repeat)
    GROUP BY run_id, case_id
), pairs AS (
    -- A case counts whole when its criteria are the same, or when one run has no answer to it.
    SELECT case_id, old.outcome AS was, new.outcome AS now,
        old.passes_shared AS passed, old.fails_shared AS failed, new.passes_shared AS passes,
        case_id NOT IN (SELECT case_id FROM criteria WHERE NOT is_shared)
            OR 'error' IN (old.outcome, new.outcome)
            OR new.outcome = 'unscored' AND case_id NOT IN (SELECT case_id FROM checks WHERE run_id = :run)
            AS is_whole
    FROM cases old JOIN cases new USING (case_id)
    WHERE old.run_id = :baseline AND new.run_id = :run
        -- A case that has been edited is left out.
        AND coalesce(old.input_hash = new.input_hash, true)
        AND coalesce(old.expected_hash = new.expected_hash, true)
        AND coalesce(old.spelling_hash = new.spelling_hash, true)
)
SELECT case_id, if(if(is_whole, was = 'pass', passed), 'broken', 'fixed') AS flip
FROM pairs
WHERE if(is_whole, was = 'pass' AND now != 'pass' OR was = 'fail' AND now = 'pass',
    passed AND NOT passes OR failed AND passes)
ORDER BY flip, case_id
