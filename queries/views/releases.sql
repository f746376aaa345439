-- One row for each release, as it was last imported.
SELECT * EXCLUDE (row_key, imported_at)
FROM stored_releases
QUALIFY row_number() OVER (PARTITION BY app, release ORDER BY imported_at DESC) = 1
