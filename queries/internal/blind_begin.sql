-- Prepares the database that an agent queries. The caller has set the variables.
CREATE TABLE listed_cases AS SELECT unnest(getvariable('listed')::VARCHAR[]) AS listed_id;
CREATE MACRO is_shown(id) AS (id IN (FROM listed_cases)) = getvariable('listed_are_shown');
ATTACH ':memory:' AS agent;
