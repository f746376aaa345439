//! A sheet as people save it gives the same records as the clean file.

use csv::Terminator;
use flipside::{
    Progress, Result,
    import::ReadOptions,
    workbench::{
        Workbench, import::Imported, online::ingest::Keeping, records::RecordFiles, resolve::Selection,
    },
};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use super::{
    assert_refused, attempts,
    forms::{self, FORMATS, Form, Grid, csv, delimited, grid, utf16, workbook, xlsx},
    read, read_with,
};
use crate::support::Project;

fn respelled(table: &Grid, spellings: &[(&str, &str)]) -> Grid {
    let respell = |cell: &String| {
        spellings.iter().find(|pair| pair.0 == cell).map_or(cell.clone(), |pair| pair.1.into())
    };
    table.iter().map(|row| row.iter().map(respell).collect()).collect()
}

/// Under a title, with an empty column at each side and an empty row after each row.
fn padded(table: &Grid) -> Grid {
    let empty = vec![String::new(); table[0].len() + 2];
    let title = |words: &str| [&[words.to_owned()], &empty[1..]].concat();
    let rows = table.iter().flat_map(|row| [[&empty[..1], row, &empty[..1]].concat(), empty.clone()]);
    [title("Weekly review"), title("Exported 14/03/2026"), empty.clone()].into_iter().chain(rows).collect()
}

const SAVED: [Form; 9] = [
    ("a byte-order mark and CRLF", |table| {
        [b"\xef\xbb\xbf", &delimited(table, b',', Terminator::CRLF)[..]].concat()
    }),
    ("bare carriage returns", |table| delimited(table, b',', Terminator::Any(b'\r'))),
    ("UTF-16 from Excel", |table| utf16(&delimited(table, b'\t', Terminator::CRLF))),
    ("Excel's separator line", |table| {
        [b"sep=;\r\n", &delimited(table, b';', Terminator::CRLF)[..]].concat()
    }),
    ("titles and gaps", |table| csv(&padded(table))),
    ("titles and gaps in a workbook", |table| xlsx(&padded(table))),
    ("headers as typed", |table| {
        let header = table[0].iter().map(|name| format!(" {} ", name.replace('_', " ").to_uppercase()));
        csv(&[header.collect()].into_iter().chain(table[1..].iter().cloned()).collect())
    }),
    ("a German sheet", |table| {
        let spellings = [
            ("0.25", "0,25"),
            ("1234.5", "1.234,5"),
            ("2026-03-14", "14.03.2026"),
            ("true", "WAHR"),
            ("false", "FALSCH"),
            ("en,vip", "en; vip"),
        ];
        delimited(&respelled(table, &spellings), b';', Terminator::CRLF)
    }),
    ("an American sheet", |table| {
        let spellings = [
            ("0.25", "$0.25"),
            ("1234.5", "1,234.50"),
            ("2026-03-14", "3/14/2026 12:00 AM"),
            ("PASS", "Yes"),
            ("FAIL", "✗"),
            ("true", "Y"),
            ("false", "0"),
            ("thumbs_down", "Thumbs Down"),
            ("en,vip", "['en', 'vip']"),
        ];
        csv(&respelled(table, &spellings))
    }),
];

type Import = fn(&Workbench, RecordFiles) -> Result<Imported>;

/// Two records of each kind, and a query that finds the first only if it was read rightly.
const KINDS: [(Import, &str, &str); 10] = [
    (
        |workbench, files| {
            workbench.import(files.names, files.selection, &Default::default(), files.progress)
        },
        "case_id | input | verdict | tags | cost_usd | latency_ms | hedged | created_at
         007 | Café, s'il vous plaît | PASS | en,vip | 0.25 | 1234.5 | false | 2026-03-14
         7 | Say \"hi\"; go | FAIL | | 0.25 | 80 | true | 2026-03-14",
        "results WHERE case_id = '007' AND passed AND tags = ['en', 'vip'] AND cost_usd = 0.25
         AND latency_ms = 1234.5 AND NOT hedged AND created_at::DATE = '2026-03-14' AND input LIKE 'Café, %'",
    ),
    (
        Workbench::import_cases,
        "case_id | input | tags | added_at \n 007 | Café? | en,vip | 2026-03-14 \n 7 | Tea? | | 2026-03-14",
        "golden_cases WHERE case_id = '007' AND tags = ['en', 'vip'] AND added_at::DATE = '2026-03-14'",
    ),
    (
        Workbench::import_online_scores,
        "trace_id | sample_reason | verdict | scored_at \n 007 | thumbs_down | FAIL | 2026-03-14 \n 7 | random | PASS | 2026-03-14",
        "online_scores WHERE trace_id = '007' AND sample_reason = 'thumbs_down' AND verdict = 'FAIL'",
    ),
    (
        |workbench, files| Ok(workbench.import_traces(files, Keeping::All)?.0),
        "trace_id | input | output | at | escalated \n 007 | Café? | Oui | 2026-03-14 | true \n 7 | Tea? | No | 2026-03-14 | false",
        "traces WHERE trace_id = '007' AND input = 'Café?' AND escalated",
    ),
    (
        Workbench::import_outcomes,
        "release | arm | user_id | success | cost_usd \n 007 | control | u1 | true | 0.25 \n 7 | treatment | u2 | false | 0.25",
        "outcomes WHERE release = '007' AND success AND cost_usd = 0.25",
    ),
    (
        Workbench::import_releases,
        "release | run_id | released_at \n 007 | r1 | 2026-03-14 \n 7 | r2 | 2026-03-14",
        "releases WHERE release = '007' AND released_at::DATE = '2026-03-14'",
    ),
    (
        Workbench::import_incidents,
        "incident_id | release | at \n 007 | r1 | 2026-03-14 \n 7 | r2 | 2026-03-14",
        "incidents WHERE incident_id = '007' AND \"at\"::DATE = '2026-03-14'",
    ),
    (
        Workbench::import_labels,
        "target_id | label | labeller | at \n 007 | FAIL | first | 2026-03-14 \n 7 | PASS | first | 2026-03-14",
        "stored_labels WHERE target_id = '007' AND label = 'FAIL'",
    ),
    (
        Workbench::import_verdicts,
        "target_id | judge_id | verdict | at \n 007 | tone | FAIL | 2026-03-14 \n 7 | tone | PASS | 2026-03-14",
        "stored_verdicts WHERE target_id = '007' AND verdict = 'FAIL'",
    ),
    (
        Workbench::import_overrides,
        "target_id | criterion | corrected | reason | at \n 007 | pay | GOOD | bad audio | 2026-03-14 \n 7 | pay | BAD | bad audio | 2026-03-14",
        "stored_overrides WHERE target_id = '007' AND corrected = 'GOOD'",
    ),
];

#[test]
fn each_kind_of_record_is_read_alike_however_it_was_saved() {
    for (import, table, query) in KINDS {
        let (project, table) = (Project::new(), grid(table));
        let workbench = project.workbench();
        let mut versions = Vec::new();
        for (form, write) in FORMATS.iter().chain(&SAVED) {
            let name = project.write("sheet", write(&table)).display().to_string();
            let names = &[&*name];
            let files =
                RecordFiles { names, selection: &Selection::default(), progress: &Progress::default() };
            let imported =
                import(&workbench, files).unwrap_or_else(|error| panic!("{form}, {query}: {error}"));
            assert_eq!(imported.rows, 2, "{form}, {query}");
            // The same records are stored once, so a copy that was read in another way would be news.
            versions.push(workbench.version().unwrap());
            assert_eq!(versions.last(), versions.first(), "{form}, {query}");
        }
        assert_eq!(
            project.json(&["sql", &format!("SELECT count(*) AS n FROM {query}")]),
            json!([{ "n": 1 }]),
            "{query}"
        );
    }
}

#[test]
fn a_row_of_totals_is_never_a_case() {
    assert_refused(
        "id,score\na,0.5\nb,1\nAverage,0.75\n",
        &["--pass-at", "score=0.7"],
        &["line 4", "totals"],
    );
    assert_eq!(read("id,verdict\nTotal,PASS\n").rows, 1);
}

#[test]
fn a_column_that_fails_among_unknown_words_is_pointed_out() {
    let notes = read("id,facts,tone\na,PASS,fine\nb,PASS,fine\nc,PASS,FAIL\n").notes;
    assert!(notes[0].contains("\"tone\" decides nothing"), "{notes:?}");
}

#[test]
fn an_apostrophe_that_guards_a_formula_is_not_part_of_the_text() {
    let reading = read("id,output,verdict\na,'-5 points,PASS\nb,''=1,PASS\nc,'tis,PASS\n");
    let outputs: Vec<_> = attempts(&reading).into_iter().map(|(_, text)| text.output).collect();
    assert_eq!(json!(outputs), json!(["-5 points", "'=1", "'tis"]));
}

fn created_at(date: &str) -> Value {
    json!(
        read(csv(&grid(&format!("id | verdict | created_at \n a | PASS | {date}")))).runs[0]
            .fields
            .created_at
    )
}

#[test]
fn dates_have_their_usual_spellings() {
    let midnight = [
        "2026-03-14",
        "2026/3/14",
        "14/03/26",
        "03/14/2026",
        "14-Mar-2026",
        "March 14th, 2026",
        "20260314",
        "46095",
    ];
    let morning = [
        "2026-03-14 09:30",
        "2026-03-14T10:30:00+01:00",
        "3/14/2026 9:30:00 AM",
        "Sat, 14 Mar 2026 09:30:00 GMT",
        "1773480600",
        "1773480600000",
    ];
    for (spellings, time) in [(&midnight[..], "2026-03-14T00:00:00Z"), (&morning[..], "2026-03-14T09:30:00Z")]
    {
        spellings.iter().for_each(|date| assert_eq!(created_at(date), time, "{date}"));
    }
}

#[test]
fn an_ambiguous_date_is_settled_by_another_row_or_by_a_flag() {
    let file = "id,verdict,created_at\na,PASS,03/04/2026\n";
    assert_refused(file, &[], &["line 2", "\"03/04/2026\" is ambiguous", "--dates dmy"]);
    let options = ReadOptions { dates: "mdy".parse().ok(), ..ReadOptions::default() };
    assert_eq!(json!(read_with(file, &options).unwrap().runs[0].fields.created_at), "2026-03-04T00:00:00Z");
    assert_eq!(
        json!(read(format!("{file}b,PASS,13/04/2026\n")).runs[0].fields.created_at),
        "2026-04-03T00:00:00Z"
    );
}

#[test]
fn an_ambiguous_number_is_settled_by_another_row_or_by_a_flag() {
    let latency = |file: &str, decimal: &str| {
        let options = ReadOptions { decimal: decimal.parse().ok(), ..ReadOptions::default() };
        attempts(&read_with(file, &options).unwrap())[0].0.usage.latency_ms.unwrap()
    };
    let file = "id;verdict;latency_ms\na;PASS;1,234\n";
    assert_refused(file, &[], &["line 2", "1234 or 1.234", "--decimal"]);
    assert_eq!(latency(file, "point"), 1234.0);
    assert_eq!(latency(&format!("{file}b;PASS;0,5\n"), ""), 1.234);

    // Semicolons are how a sheet with decimal commas is saved, so a point there may group thousands.
    let file = "id;verdict;latency_ms\na;PASS;1.234\n";
    assert_refused(file, &[], &["1.234 or 1234", "--decimal"]);
    assert_eq!(latency(&format!("{file}b;PASS;0,5\n"), ""), 1234.0);
    assert_eq!(latency(&format!("{file}b;PASS;0.5\n"), ""), 1.234);
    assert_eq!(latency(&file.replace(';', ","), ""), 1.234);
}

#[test]
fn a_percentage_meets_the_pass_mark_that_it_equals() {
    assert_eq!(super::report("id,score\na,70%\nb,69.9 %\n", &["--pass-at", "score=0.7"])["passed"], 1);
}

#[test]
fn a_workbooks_typed_cells_are_read_by_value() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["id", "passed", "cost", "date"]).unwrap();
    sheet.write(1, 0, 7).unwrap().write(1, 1, true).unwrap().write(1, 2, 0.25).unwrap();
    let (date, shown) =
        (ExcelDateTime::from_ymd(2026, 4, 3).unwrap(), Format::new().set_num_format("dd/mm/yyyy"));
    sheet.write_with_format(1, 3, &date, &shown).unwrap();
    let reading = read(book.save_to_buffer().unwrap());
    let (attempt, _) = &attempts(&reading)[0];
    assert_eq!(
        (attempt.case_id.as_str(), attempt.outcome().passed(), attempt.usage.cost_usd),
        ("7", true, Some(0.25))
    );
    assert_eq!(json!(reading.runs[0].fields.created_at), "2026-04-03T00:00:00Z");
}

#[test]
fn the_sheet_of_results_is_found_among_others_and_the_import_says_so() {
    let (cover, old, new) = (
        grid("Owner | Team \n QA | Search"),
        grid("id | passed \n a | no"),
        grid("id | input | passed \n a | Hi | yes"),
    );
    let book = workbook(&[("Cover", &cover), ("Old", &old), ("New", &new)]);
    assert!(read(&book).notes[0].contains("Only the sheet \"New\" was read"));
    assert_eq!(super::report(&book, &["--sheet", "old"])["passed"], 0);
    assert_refused(&book, &["--sheet", "Newer"], &["Cover, Old, New"]);
}

#[test]
fn files_that_were_joined_are_read_as_one() {
    let halves = [grid("id | verdict \n a | PASS"), grid("id | verdict \n b | FAIL")];
    for write in [csv, forms::jsonl, SAVED[0].1] {
        assert_eq!(attempts(&read([write(&halves[0]), write(&halves[1])].concat())).len(), 2);
    }
}

#[test]
fn a_space_after_each_comma_is_no_part_of_the_text() {
    let typed = read("input, output, verdict\nHi, \"Say \"\"hello\"\"\", PASS\nBye,  indented, FAIL\n");
    let clean = read("input,output,verdict\nHi,\"Say \"\"hello\"\"\",PASS\nBye, indented,FAIL\n");
    assert_eq!(attempts(&typed), attempts(&clean));
}
