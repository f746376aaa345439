//! Hashes of a run. They are stored, so they are part of the format and must not change.

use serde_json::json;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::{
    Result,
    model::{Name, Run, TextSource, Verdict},
};

/// Covers every fact that a figure depends on, so that damage cannot pass for a result.
pub fn facts_digest(run: &Run) -> u64 {
    let mut hash = Xxh3::new();
    let mut bytes = Vec::new();
    let name = |bytes: &mut Vec<u8>, name: Option<Name>| {
        bytes.extend(name.map_or("\0", |name| name.as_str()).bytes().chain([0xff]))
    };
    let number = |bytes: &mut Vec<u8>, number: Option<f64>| {
        bytes.extend(number.map_or(u64::MAX, f64::to_bits).to_le_bytes())
    };
    let verdict = |verdict: Option<Verdict>| verdict.map_or(0, |verdict| <&str>::from(verdict).as_bytes()[0]);
    let flag = |flag: Option<bool>| flag.map_or(2, u8::from);
    for attempt in run.attempts() {
        bytes.clear();
        name(&mut bytes, Some(attempt.case_id));
        bytes.extend(
            [attempt.repeat.into(), attempt.input_hash, attempt.expected_hash]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        let usage = attempt.usage;
        bytes.extend([
            attempt.app_failed.into(),
            verdict(attempt.overall),
            flag(attempt.hedged),
            flag(usage.cached),
        ]);
        for value in [
            usage.tokens_in.map(f64::from),
            usage.tokens_out.map(f64::from),
            usage.latency_ms,
            usage.cost_usd,
        ] {
            number(&mut bytes, value);
        }
        attempt.tags.iter().for_each(|&tag| name(&mut bytes, Some(tag)));
        for score in &attempt.scores {
            let (expected, actual) = score.labels.unzip();
            [Some(score.criterion), score.scorer_version, expected, actual]
                .into_iter()
                .for_each(|text| name(&mut bytes, text));
            bytes.extend([verdict(score.verdict), score.hard.into()]);
            number(&mut bytes, score.value);
        }
        hash.update(&bytes);
    }
    hash.digest()
}

/// Equal for two imports of the same results. The id, the time and the file format are blank, since an
/// import supplies them where the file does not. A field that [`RunMeta`](crate::model::RunMeta) gains
/// is no part of it.
pub fn content_digest(run: &Run, texts: &dyn TextSource) -> Result<u64> {
    let meta = &run.meta;
    let described = json!({
        "run_id": "",
        "app": meta.app,
        "status": <&str>::from(meta.status),
        "mode": <&str>::from(meta.mode),
        "created_at": "1970-01-01T00:00:00Z",
        "prompt_version": meta.prompt_version,
        "model": meta.model,
        "commit": meta.commit,
        "branch": meta.branch,
        "dataset_version": meta.dataset_version,
        "baseline_run_id": meta.baseline_run_id,
        "source": "",
        "details": meta.details,
    });
    let start = xxh3_64_with_seed(described.to_string().as_bytes(), facts_digest(run));
    run.attempts().iter().try_fold(start, |hash, attempt| {
        Ok(xxh3_64_with_seed(&texts.digest(attempt.row)?.to_le_bytes(), hash))
    })
}
