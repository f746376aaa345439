//! Production: taking its traces in, scoring them, and setting them beside offline results.

mod report;
