-- Confines a new database to the snapshot's files. The caller fills in both lists.
SET allowed_directories = [$folder];
SET allowed_paths = [$files];
SET enable_external_access = false;
SET lock_configuration = true;
