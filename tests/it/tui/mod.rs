//! The workbench, driven by keys.
