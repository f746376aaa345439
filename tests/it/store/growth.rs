//! Files from before a column existed, made by taking columns out of today's.

use std::{fs, sync::Arc};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray};
use parquet::arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{
    Project, assert_has,
    results::{cases, run, with},
};

const LATER_COLUMNS: [&str; 3] = ["model", "reasoning", "evidence"];

/// Without the later columns at any depth, and with the others in reverse.
fn older(rows: &StructArray) -> StructArray {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for (field, column) in rows.fields().iter().zip(rows.columns()).rev() {
        if !LATER_COLUMNS.contains(&field.name().as_str()) {
            let column: ArrayRef =
                column.as_struct_opt().map_or(column.clone(), |inner| Arc::new(older(inner)));
            fields.push(field.as_ref().clone().with_data_type(column.data_type().clone()));
            columns.push(column);
        }
    }
    StructArray::new(fields.into(), columns, rows.nulls().cloned())
}

/// For a workspace of one run.
fn make_older(project: &Project) {
    let record = project.files(".flipside/commits").remove(0);
    let text = fs::read_to_string(&record).unwrap();
    let mut commit: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    let id = commit["adds"][0]["id"].as_str().unwrap().to_owned();
    for file in commit["adds"][0]["files"].as_array_mut().unwrap() {
        let path = project.path(&format!(".flipside/data/{id}.{}.parquet", file["table"].as_str().unwrap()));
        let reader = ParquetRecordBatchReaderBuilder::try_new(fs::File::open(&path).unwrap()).unwrap();
        let batch = RecordBatch::from(older(&reader.build().unwrap().next().unwrap().unwrap().into()));
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        let bytes = writer.into_inner().unwrap();
        (file["checksum"], file["layout"]) = (xxh3_64(&bytes).into(), Value::Null);
        fs::write(path, bytes).unwrap();
    }
    let line = commit.to_string();
    fs::write(record, format!("{line}\n\"{:016x}\"\n", xxh3_64(line.as_bytes()))).unwrap();
}

#[test]
fn a_column_that_an_old_file_lacks_is_null_alone_beside_new_files_and_once_merged() {
    let project = Project::new();
    project.import(with(run("r1", 1, cases("PFP")), json!({ "branch": "main" })));
    make_older(&project);
    let query = "SELECT run_id, model, branch, reasoning, output, evidence, verdict
        FROM runs JOIN results USING (run_id) JOIN scores USING (run_id, case_id)
        WHERE case_id = 'c001' AND run_id IN ('r1', 'r2') ORDER BY run_id";
    let row = |run_id, model: Option<&str>, reasoning: Option<&str>| {
        json!({
            "run_id": run_id, "model": model, "branch": "main", "reasoning": reasoning,
            "output": "answer F", "evidence": null, "verdict": "FAIL",
        })
    };
    assert_eq!(project.json(&["sql", query]), json!([row("r1", None, None)]));

    for day in 2..=8 {
        let fields = json!({ "branch": "main", "model": "m", "reasoning": "because" });
        project.import(with(run(&format!("r{day}"), day, cases("PFP")), fields));
        if [2, 8].contains(&day) {
            let both = json!([row("r1", None, None), row("r2", Some("m"), Some("because"))]);
            assert_eq!(project.json(&["sql", query]), both);
            assert_has(&project.json(&["report", "r1"]), json!({ "passed": 2, "cases": 3 }));
        }
    }
    assert_eq!(project.files(".flipside/data").len(), 3, "nothing was compacted");
}
