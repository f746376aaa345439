-- Leaves the copied tables alone in the database, with no way back to any file.
USE agent;
DETACH memory;
SET memory_limit = '2GB';
SET max_temp_directory_size = '2GB';
SET enable_external_access = false;
SET lock_configuration = true;
