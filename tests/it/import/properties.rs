//! Seeded properties of the readers.

use flipside::{
    import::ReadOptions,
    model::{Payload, Verdict},
};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{
    attempts,
    forms::{FORMATS, Grid, grid},
    peers, read, read_with,
};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() }
}

/// Rich in what separates, quotes and escapes. Its ends are letters, since a blank cell is no value.
const TEXT: &str = "[a-z][a-z0-9 ,;|\t\n\"'\\\\{}\\[\\]:=é語🙂\u{2028}]{0,30}[a-z]";

fn any_json() -> impl Strategy<Value = Value> {
    let leaves = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        TEXT.prop_map(Value::from),
    ];
    leaves.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((TEXT, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn sound_files() -> Vec<Vec<u8>> {
    let table = grid(
        r#"id | input | scores | tags | created_at | cost_usd
        a | {"q": "é"} | [{"criterion": "tone", "verdict": "PASS", "value": 0.5}] | x, y | 4 Mar 2026 | 0,5
        b | plain | {'tone': False} | ["z"] | 2026-03-04 | $1"#,
    );
    FORMATS.iter().map(|(_, write)| write(&table)).chain(peers::one_of_each()).collect()
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn any_text_survives_any_format(rows in prop::collection::vec((TEXT, TEXT, any::<bool>()), 1..8)) {
        let cells = rows.iter().enumerate().map(|(id, (input, output, passed))| {
            vec![format!("c{id}"), input.clone(), output.clone(), passed.to_string()]
        });
        let table: Grid = grid("case_id | input | output | verdict").into_iter().chain(cells).collect();
        let first = attempts(&read(FORMATS[0].1(&table)));
        for ((attempt, text), (input, output, passed)) in first.iter().zip(&rows) {
            prop_assert_eq!(text.input.as_ref().map(Payload::as_str), Some(&**input));
            prop_assert_eq!(text.output.as_ref().map(Payload::as_str), Some(&**output));
            prop_assert_eq!(attempt.scores[0].verdict, Some(Verdict::of(*passed)));
        }
        prop_assert_eq!(first.len(), rows.len());
        for (format, write) in FORMATS {
            prop_assert_eq!(&attempts(&read(write(&table))), &first, "{}", format);
        }
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn any_json_value_is_read_as_serde_reads_it(output in any_json(), is_pretty: bool) {
        let rows = json!([{ "case_id": "a", "output": output, "verdict": "PASS" }]);
        let file = if is_pretty { format!("{rows:#}") } else { rows[0].to_string() };
        let found = attempts(&read(file)).remove(0).1.output;
        prop_assert_eq!(found.map_or(Value::Null, |payload| payload.to_value()), output);
    }
}

#[test]
fn no_damage_makes_a_reader_panic_or_fail_without_a_next_step() {
    let pieces = select(vec![
        "", "\"", "\\", "{", "]", ",", "\n", "\0", "é", "NaN", "-1e999", "null", "<", "\u{feff}",
    ]);
    let edits = prop::collection::vec((any::<Index>(), 0..12_usize, pieces), 1..4);
    let damaged = (select(sound_files()), edits).prop_map(|(mut file, edits)| {
        for (at, removed, piece) in edits {
            let at = at.index(file.len() + 1);
            file.splice(at..file.len().min(at + removed), piece.bytes());
        }
        file
    });
    proptest!(config(600), |(file in damaged)| match read_with(file, &ReadOptions::default()) {
        Ok(reading) => prop_assert!(!attempts(&reading).is_empty()),
        Err(error) => prop_assert!(error.hint.is_some(), "{}", error),
    });
}
