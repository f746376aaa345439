//! Held-out inputs in prompts and training files.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{case, import_cases};
use crate::support::{Project, assert_has};

const SECRET: &str = "Can I return the \"café\" grinder\nafter 45 days?";

fn with_heldout(inputs: &[Value]) -> Project {
    let project = Project::new();
    let heldout =
        inputs.iter().enumerate().map(|(n, input)| case(n, json!({ "input": input, "split": "heldout" })));
    import_cases(&project, heldout.chain([case(99, json!({ "input": "Where is my parcel today?" }))]));
    project
}

#[track_caller]
fn leaks_in(project: &Project, content: impl AsRef<[u8]>) -> Value {
    project.write("train", content);
    let output = project.run(&["golden", "leaks", "train", "--json"]);
    assert_eq!(output.code, i32::from(output.json() != json!([])), "{}", output.stderr);
    output.json()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn an_input_is_found_however_the_file_writes_it() {
    let project = with_heldout(&[SECRET.into()]);
    let nested = json!({ "messages": json!([{ "content": SECRET }]).to_string() });
    let forms = [
        format!("You help shoppers. For example: {SECRET} Say no.").into_bytes(),
        "CAN I  RETURN THE “CAFÉ” GRINDER\r\nAFTER 45 DAYS".into(),
        br#"{"prompt": "Q:\nCan I return the \"caf\u00e9\" grinder\nafter 45 days?"}"#.into(),
        nested.to_string().into_bytes(),
        format!("\u{feff}{SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzipped(SECRET),
        zstd::encode_all(SECRET.as_bytes(), 1).unwrap(),
    ];
    for form in forms {
        assert_has(
            &leaks_in(&project, form),
            json!([{ "case_id": "c000", "path": "train", "line": 1, "whole": true }]),
        );
    }
}

#[test]
fn tune_cases_and_near_misses_are_no_leak() {
    let project = with_heldout(&[SECRET.into()]);
    let text = format!("Where is my parcel today? {}", SECRET.replace("45", "450"));
    assert_eq!(leaks_in(&project, text), json!([]));
}

#[test]
fn an_input_is_found_across_the_edge_of_a_buffer() {
    let project = with_heldout(&[SECRET.into()]);
    let starts = (0..SECRET.len() + 8).step_by(3).collect_vec();
    for back in &starts {
        project.write(&format!("data/{back:02}.txt"), "\n".repeat((256 << 10) - back) + SECRET);
    }
    let lines = starts
        .iter()
        .map(|back| json!({ "path": format!("data/{back:02}.txt"), "line": (256 << 10) - back + 1 }));
    assert_has(&project.json(&["golden", "leaks", "data"]), lines.collect());
}

#[test]
fn a_passage_gives_a_case_away_and_shared_boilerplate_does_not() {
    let words = |stem: &str| (0..60).map(|n| format!("{stem}{n}")).join(" ");
    let chat = |own| json!([{ "role": "system", "content": words("rule") }, { "role": "user", "content": words(own) }]);
    let project = with_heldout(&[chat("a"), chat("b")]);
    assert_eq!(leaks_in(&project, words("rule")), json!([]));
    let passage = (7..36).map(|n| format!("b{n}")).join(" ");
    assert_has(&leaks_in(&project, passage), json!([{ "case_id": "c001", "whole": false }]));
}

#[test]
fn text_without_spaces_is_found_inside_a_longer_line() {
    let project = with_heldout(&["我可以退货吗".into()]);
    assert_has(&leaks_in(&project, "例如我可以退货吗这样的问题"), json!([{ "case_id": "c000" }]));
}

#[test]
fn parquet_and_workbooks_are_searched() {
    let project = with_heldout(&[SECRET.into()]);
    for file in ["train.parquet", "train.xlsx"] {
        project.text(&["golden", "list", "--to", file]);
        assert_has(&project.json(&["golden", "leaks", file]), json!([{ "case_id": "c000" }]));
    }
}

#[test]
fn a_file_that_cannot_be_searched_is_never_called_clean() {
    let project = with_heldout(&[SECRET.into()]);
    let packed = gzipped(&(0..5000).join(" "));
    project.write("cut.gz", &packed[..packed.len() / 2]);
    project.write("train.xz", b"\xfd7zXZ\0");
    for file in ["cut.gz", "train.xz", "missing.txt"] {
        assert!(project.error(&["golden", "leaks", file]).contains(file));
    }
}
