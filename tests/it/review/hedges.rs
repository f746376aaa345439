//! The detector on real answers: those of EVOUNA (Wang et al., 2023) that people marked wrong.
//! evouna_stances.csv holds a random 760 of them, by row and system, with a language model's labels.

use flipside::{analysis::confidence::Detector, stats::Confusion};
use serde_json::Value;

use crate::support::corpus;

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn precision_and_recall_are_as_documented() {
    let rows: Value =
        serde_json::from_slice(&std::fs::read(corpus("public/evouna/NQ.json")).unwrap()).unwrap();
    let (detector, mut confusion) = (Detector::default(), Confusion::default());
    for line in include_str!("evouna_stances.csv").lines() {
        if let [row, system, "heldout", label] = line.split(',').collect::<Vec<_>>()[..] {
            let answer = rows[row.parse::<usize>().unwrap()][format!("answer_{system}")].as_str().unwrap();
            confusion.add(label == "confident", detector.is_confident(answer, None));
        }
    }
    let Confusion { both_fail: found, missed, false_alarms, .. } = confusion;
    let page = include_str!("../../../docs/wrong.md");
    for figure in
        [format!("({found} of {})", found + false_alarms), format!("({found} of {})", found + missed)]
    {
        assert!(page.contains(&figure), "docs/wrong.md should say {figure}: {confusion:?}");
    }
}
