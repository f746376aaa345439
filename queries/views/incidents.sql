-- One row for each incident, as it was last imported.
SELECT * EXCLUDE (row_key, imported_at)
FROM stored_incidents
QUALIFY row_number() OVER (PARTITION BY app, incident_id ORDER BY imported_at DESC) = 1
