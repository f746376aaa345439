-- Prepares the database that an agent queries. The caller has set the variables.
CREATE TABLE listed_cases AS SELECT unnest(getvariable('cases')::VARCHAR[]) AS listed_id;
CREATE MACRO is_shown(id) AS getvariable('cases') IS NULL OR id IN (FROM listed_cases);
CREATE MACRO shown_name(name) AS
    CASE WHEN coalesce(list_contains(getvariable('criteria')::VARCHAR[], name), true) THEN name ELSE '[withheld]' END;
ATTACH ':memory:' AS agent;
