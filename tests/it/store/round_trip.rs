//! Whatever is stored comes back exactly, before and after compaction.

use std::sync::Arc;

use flipside::{
    Progress,
    model::{Attempt, AttemptText, Mode, Payload, Run, RunMeta, Score, ScoreText, Time, Usage, Verdict},
    workbench::{cases::AttemptDetail, import::Incoming},
};
use proptest::{
    collection::vec,
    option::of,
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::support::Project;

fn verdict() -> impl Strategy<Value = Option<Verdict>> {
    of(prop_oneof![Just(Verdict::Pass), Just(Verdict::Fail), Just(Verdict::Error)])
}

fn payload() -> impl Strategy<Value = Option<Payload>> {
    of(prop_oneof![
        any::<String>().prop_map(Payload::Text),
        any::<i32>().prop_map(|number| Payload::Json(format!("[{number}]")))
    ])
}

prop_compose! {
    fn score()(criterion in "[a-c日]{1,2}", verdict in verdict(), value in of(-5.0..5.0), hard: bool, labels in of(("[AB]", "[AB]")), reason in of(".*")) -> (Score, ScoreText) {
        let labels = labels.and_then(|(expected, actual)| Score::labels(&expected, &actual));
        (Score { criterion: criterion.into(), verdict, value, hard, scorer_version: None, labels }, ScoreText { reason, ..ScoreText::default() })
    }
}

prop_compose! {
    fn attempt()(
        case_id in "[0-9a]{1,2}", app_failed: bool, overall in verdict(), input_hash: u64, scores in vec(score(), 0..4),
        tags in vec("[x-z]", 0..3), cost_usd in of(0.0..1.0), tokens_in: Option<u32>, input in payload(), output in payload(),
    ) -> (Attempt, AttemptText) {
        let (scores, score_texts): (Vec<_>, _) = scores.into_iter().unzip();
        let (usage, tags) = (Usage { cost_usd, tokens_in, ..Usage::default() }, tags.into_iter().map(Into::into).collect());
        let attempt = Attempt { case_id: case_id.into(), app_failed, overall, input_hash, scores: scores.into(), tags, usage, ..Attempt::default() };
        (attempt, AttemptText { input, output, scores: score_texts, ..AttemptText::default() })
    }
}

proptest! {
    #![proptest_config(Config { cases: 6, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn runs_come_back_as_they_were_stored(runs in vec((vec(attempt(), 0..12), 0..1000_i64, of("[a-z]+")), 9..20)) {
        let project = Project::new();
        let mut stored = Vec::new();
        for (index, (attempts, second, branch)) in runs.into_iter().enumerate() {
            let (attempts, texts): (Vec<_>, Vec<_>) = attempts.into_iter().unzip();
            let attempts = attempts.into_iter().zip(0..).map(|(attempt, row)| Attempt { row, repeat: row, ..attempt }).collect();
            let meta = RunMeta {
                run_id: format!("run {index}"),
                app: "../it's".into(),
                created_at: Time::from_micros(second * 1_000_001),
                mode: if index % 3 == 0 { Mode::Smoke } else { Mode::Full },
                details: branch.iter().map(|branch| ("note".into(), branch.clone())).collect(),
                branch,
                ..RunMeta::default()
            };
            let mut run = Run::new(meta, attempts);
            run.meta.provenance.found = Some(flipside::model::Found::Allowed);
            project.workbench().add_runs(vec![Incoming::new(run.clone(), Arc::new(texts.clone())).unwrap()], &Progress::default()).unwrap();
            stored.push((run, texts));
        }
        prop_assert!(project.files(".flipside/data").len() < 3 * stored.len(), "nothing was compacted");

        let workbench = project.workbench();
        for (run, texts) in &stored {
            let loaded = workbench.load(&run.meta.run_id).unwrap();
            prop_assert_eq!(loaded.meta(), &run.meta);
            let found: Vec<_> = loaded.cases.iter().flat_map(|case| workbench.attempts(&loaded, case).unwrap()).collect();
            let expected: Vec<_> = run.attempts().iter().map(|attempt| AttemptDetail::of(attempt, texts[attempt.row as usize].clone())).collect();
            prop_assert_eq!(found, expected);
        }
        stored.sort_by(|a, b| b.0.meta.position().cmp(&a.0.meta.position()));
        let listed: Vec<_> = workbench.runs(None, usize::MAX).unwrap().runs.into_iter().map(|run| run.meta).collect();
        prop_assert_eq!(listed, stored.iter().map(|(run, _)| run.meta.clone()).collect::<Vec<_>>());
        let counted = project.json(&["sql", "SELECT (SELECT count(*) FROM results) AS attempts, count(*) AS runs FROM runs"]);
        let attempts: usize = stored.iter().map(|(run, _)| run.attempts().len()).sum();
        prop_assert_eq!(counted, serde_json::json!([{ "attempts": attempts, "runs": stored.len() }]));
    }
}
