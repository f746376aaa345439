//! The workbench's screens. They present what `workbench` returns, and never block a key.
