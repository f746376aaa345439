-- The syntax tree of $1, or an error object when it is not made of SELECT statements.
SELECT json_serialize_sql($1::VARCHAR, skip_empty := true, skip_null := true)::VARCHAR
