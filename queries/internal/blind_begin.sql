-- Prepares the database that an agent queries. The caller has set the variables.
CREATE TABLE listed_cases AS SELECT unnest(getvariable('listed')::VARCHAR[]) AS listed_id;
CREATE MACRO is_shown(id) AS getvariable('shows_all') OR id IN (FROM listed_cases);
ATTACH ':memory:' AS agent;
