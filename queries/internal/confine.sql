-- Confines a new database to the folders that hold the snapshot's files. The caller fills in the list.
SET allowed_directories = [$folders];
SET enable_external_access = false;
SET lock_configuration = true;
