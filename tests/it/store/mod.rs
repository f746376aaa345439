//! The workspace on disk.

mod round_trip;
