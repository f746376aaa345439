//! A short id for a value. These are stored, so the hash is part of the format.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

/// Equal for equal content.
pub fn digest(content: &impl Serialize) -> String {
    format!("{:016x}", xxh3_64(&serde_json::to_vec(content).unwrap_or_default()))
}
