//! A stand-in for Google's Sheets API that keeps a spreadsheet and enforces the documented limits.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use super::Server;
use crate::support::{Output, Project};

pub const ADDRESS: &str = "https://docs.google.com/spreadsheets/d/1aB-c_D/edit#gid=0";
pub const TOKEN: &str = "ya29.made-up-for-tests";

type Checked = Result<(), String>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tab {
    pub id: u64,
    pub title: String,
    pub size: [u64; 2],
    pub frozen_rows: u64,
    pub rules: usize,
    pub metadata: Vec<Value>,
    pub cells: BTreeMap<[u64; 2], Value>,
}

#[derive(Default)]
pub struct State {
    pub tabs: Vec<Tab>,
    pub is_read_only: bool,
    /// Statuses to answer the next writes of values with.
    pub outages: VecDeque<u16>,
    /// The path of each request.
    pub calls: Vec<String>,
    pub largest_request: usize,
    /// The JWT of each sign-in.
    pub assertions: Vec<String>,
}

pub struct Google {
    state: Arc<Mutex<State>>,
    server: Server,
}

impl Tab {
    /// As a new spreadsheet has it, with a note of its owner's.
    pub fn of_theirs(id: u64, title: &str) -> Self {
        let cells = BTreeMap::from([([0, 0], json!("keep me"))]);
        Self { id, title: title.into(), size: [1000, 26], cells, ..Self::default() }
    }

    pub fn rows(&self) -> Vec<Vec<Value>> {
        let cell = |at| self.cells.get(&at).cloned().unwrap_or_default();
        let last = self.cells.keys().last().map_or(0, |at| at[0]);
        (0..=last).map(|row| (0..self.size[1]).map(|column| cell([row, column])).collect()).collect()
    }

    /// As Google gives them: an empty cell is "", whole numbers have no point, and by default all is text.
    fn values(&self, is_raw: bool) -> Value {
        let given = |cell: &Value| match cell {
            Value::Null => json!(""),
            Value::Number(number) if is_raw => number.as_f64().unwrap().to_string().parse().unwrap(),
            _ if is_raw || cell.is_string() => cell.clone(),
            _ => cell.to_string().into(),
        };
        json!({ "values": self.rows().iter().map(|row| row.iter().map(given).collect::<Value>()).collect::<Value>() })
    }

    fn resize(&mut self, grid: &Value) -> Checked {
        self.size =
            [("rowCount", 1000), ("columnCount", 26)].map(|(key, usual)| grid[key].as_u64().unwrap_or(usual));
        self.frozen_rows = grid["frozenRowCount"].as_u64().unwrap_or(0);
        let size = self.size;
        self.cells.retain(|at, _| at[0] < size[0] && at[1] < size[1]);
        require(size[1] <= 18_278, "too many columns")?;
        require(self.frozen_rows < size[0], "You can't freeze all visible rows")
    }

    fn put(&mut self, at: [u64; 2], value: &Value) -> Checked {
        require(at[0] < self.size[0] && at[1] < self.size[1], "Range exceeds grid limits")?;
        require(!value.is_array() && !value.is_object(), "Invalid values")?;
        let length = value.as_str().map_or(0, |text| text.encode_utf16().count());
        require(
            length <= 50_000,
            "Your input contains more than the maximum of 50000 characters in a single cell.",
        )?;
        // A null leaves the old value in place.
        self.cells.extend((!value.is_null()).then(|| (at, value.clone())));
        Ok(())
    }

    fn holds(&self, range: &Value) -> Checked {
        let by_dimension = self.size[usize::from(range["dimension"] == "COLUMNS")];
        [("RowIndex", self.size[0]), ("ColumnIndex", self.size[1]), ("Index", by_dimension)]
            .iter()
            .try_for_each(|(key, size)| {
                let [start, end] = ["start", "end"].map(|side| range[format!("{side}{key}")].as_u64());
                require(
                    end.is_none_or(|end| start.unwrap_or(0) < end && end <= *size),
                    "Range exceeds grid limits",
                )
            })
    }
}

fn require(holds: bool, message: &str) -> Checked {
    if holds { Ok(()) } else { Err(message.into()) }
}

fn by_id<'a>(tabs: &'a mut [Tab], holder: &Value) -> Result<&'a mut Tab, String> {
    tabs.iter_mut().find(|tab| holder["sheetId"] == tab.id).ok_or(format!("No grid with id: {holder}"))
}

fn apply(tabs: &mut Vec<Tab>, request: &Value) -> Checked {
    let (kind, body) = request.as_object().unwrap().iter().next().unwrap();
    let (properties, range) = (&body["properties"], &body["range"]);
    match kind.as_str() {
        "addSheet" => {
            let (id, title) =
                (properties["sheetId"].as_u64().unwrap(), properties["title"].as_str().unwrap());
            require(i32::try_from(id).is_ok() && title.chars().count() <= 100, "Invalid sheet")?;
            let is_taken =
                tabs.iter().any(|tab| tab.id == id || tab.title.to_lowercase() == title.to_lowercase());
            require(!is_taken, "A sheet with that name or id already exists")?;
            tabs.push(Tab { id, title: title.into(), ..Tab::default() });
            by_id(tabs, properties)?.resize(&properties["gridProperties"])
        }
        "deleteSheet" => {
            let id = by_id(tabs, body)?.id;
            tabs.retain(|tab| tab.id != id);
            require(!tabs.is_empty(), "You can't remove all the sheets in a document.")
        }
        "updateSheetProperties" if body["fields"] == "title" => {
            let title = properties["title"].as_str().unwrap();
            require(tabs.iter().all(|tab| tab.title != title), "A sheet with that name already exists")?;
            by_id(tabs, properties).map(|tab| tab.title = title.into())
        }
        "createDeveloperMetadata" => {
            let note = &body["developerMetadata"];
            require(note["metadataKey"].is_string() && note["visibility"].is_string(), "Invalid metadata")?;
            by_id(tabs, &note["location"]).map(|tab| tab.metadata.push(note.clone()))
        }
        "deleteDeveloperMetadata" => {
            let lookup = &body["dataFilter"]["developerMetadataLookup"];
            let tab = by_id(tabs, &lookup["metadataLocation"])?;
            tab.metadata.retain(|note| note["metadataKey"] != lookup["metadataKey"]);
            Ok(())
        }
        "updateSheetProperties" => by_id(tabs, properties)?.resize(&properties["gridProperties"]),
        "updateCells" if range.is_object() => by_id(tabs, range).map(|tab| tab.cells.clear()),
        "updateCells" => by_id(tabs, &body["start"])?
            .put([0, 0], &body["rows"][0]["values"][0]["userEnteredValue"]["stringValue"]),
        "repeatCell" | "updateDimensionProperties" => by_id(tabs, range)?.holds(range),
        "setBasicFilter" => by_id(tabs, &body["filter"]["range"])?.holds(&body["filter"]["range"]),
        "addConditionalFormatRule" => {
            let tab = by_id(tabs, &body["rule"]["ranges"][0])?;
            tab.rules += 1;
            tab.holds(&body["rule"]["ranges"][0])
        }
        "deleteConditionalFormatRule" => {
            let tab = by_id(tabs, body)?;
            tab.rules = tab.rules.checked_sub(1).ok_or("No conditional format at that index")?;
            Ok(())
        }
        "clearBasicFilter" => by_id(tabs, body).map(drop),
        "updateSpreadsheetProperties" => require(properties["title"] == "Evals", "the title must not change"),
        _ => Err(format!("Unknown name {kind}")),
    }?;
    require(tabs.iter().map(|tab| tab.size[0] * tab.size[1]).sum::<u64>() <= 10_000_000, "too many cells")
}

fn write_values(tabs: &mut [Tab], body: &Value) -> Checked {
    require(body["valueInputOption"] == "RAW", "anything but RAW would run formulas")?;
    for part in body["data"].as_array().unwrap() {
        let (title, first) = part["range"].as_str().unwrap()[1..].rsplit_once("'!A").unwrap();
        let tab = tabs.iter_mut().find(|tab| tab.title == title).ok_or("Unable to parse range")?;
        for (row, values) in (first.parse::<u64>().unwrap() - 1..).zip(part["values"].as_array().unwrap()) {
            (0..)
                .zip(values.as_array().unwrap())
                .try_for_each(|(column, value)| tab.put([row, column], value))?;
        }
    }
    Ok(())
}

impl State {
    fn answer(&mut self, request: &Request) -> Result<Value, (u16, String)> {
        let path = request.url.path();
        self.calls.push(path.into());
        self.largest_request = self.largest_request.max(request.body.len());
        if path == "/token" {
            let form =
                reqwest::Url::parse(&format!("form:?{}", String::from_utf8_lossy(&request.body))).unwrap();
            let form: BTreeMap<_, _> = form.query_pairs().into_owned().collect();
            require(
                form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer",
                "unsupported_grant_type",
            )
            .map_err(|message| (400, message))?;
            self.assertions.push(form["assertion"].clone());
            return Ok(json!({ "access_token": TOKEN, "expires_in": 3599, "token_type": "Bearer" }));
        }
        let given = request.headers["authorization"].to_str().unwrap();
        if given != format!("Bearer {TOKEN}") {
            return Err((401, format!("Invalid credentials: {given}")));
        }
        // Each call takes effect whole or not at all.
        let (mut tabs, body) = (self.tabs.clone(), request.body_json::<Value>().unwrap_or_default());
        match (request.method.as_str(), path.strip_prefix("/v4/spreadsheets/1aB-c_D")) {
            ("GET", Some("")) => return Ok(self.describe()),
            ("GET", Some(rest)) if let Some(range) = rest.strip_prefix("/values/") => {
                let range = percent_encoding::percent_decode_str(range).decode_utf8_lossy();
                let tab = tabs.iter().find(|tab| format!("'{}'", tab.title) == range);
                let is_raw = request.url.query() == Some("valueRenderOption=UNFORMATTED_VALUE");
                return tab.map(|tab| tab.values(is_raw)).ok_or((400, "Unable to parse range".into()));
            }
            ("POST", Some(_)) if self.is_read_only => {
                return Err((403, "The caller does not have permission".into()));
            }
            ("POST", Some(":batchUpdate")) => {
                body["requests"].as_array().unwrap().iter().try_for_each(|request| apply(&mut tabs, request))
            }
            ("POST", Some("/values:batchUpdate")) => match self.outages.pop_front() {
                Some(status) => return Err((status, "Not now".into())),
                None => write_values(&mut tabs, &body),
            },
            _ => return Err((404, "Requested entity was not found.".into())),
        }
        .map_err(|message| (400, message))?;
        self.tabs = tabs;
        Ok(json!({}))
    }

    fn describe(&self) -> Value {
        let sheet = |tab: &Tab| {
            let grid = json!({ "rowCount": tab.size[0], "columnCount": tab.size[1] });
            let mut sheet = json!({ "properties": { "title": tab.title, "gridProperties": grid } });
            // Google leaves out what is zero or empty.
            if tab.id > 0 {
                sheet["properties"]["sheetId"] = tab.id.into();
            }
            if !tab.metadata.is_empty() {
                sheet["developerMetadata"] = tab.metadata.clone().into();
            }
            if tab.rules > 0 {
                sheet["conditionalFormats"] = vec![json!({}); tab.rules].into();
            }
            sheet
        };
        json!({ "properties": { "title": "Evals" }, "sheets": self.tabs.iter().map(sheet).collect::<Value>() })
    }
}

impl Google {
    /// Points the project at it, with `settings` as the rest of its configuration.
    pub fn serving(project: &Project, settings: &str) -> Self {
        let state =
            Arc::new(Mutex::new(State { tabs: vec![Tab::of_theirs(0, "Notes")], ..State::default() }));
        let shared = state.clone();
        let server = Server::start(move |request: &Request| match shared.lock().unwrap().answer(request) {
            Ok(body) => ResponseTemplate::new(200).set_body_json(body),
            Err((code, message)) => ResponseTemplate::new(code)
                .set_body_json(json!({ "error": { "code": code, "message": message } })),
        });
        project.write("flipside.toml", format!("[sheets]\napi_url = \"{}\"\n{settings}", server.url()));
        Self { state, server }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn titles(&self) -> Vec<String> {
        self.state().tabs.iter().map(|tab| tab.title.clone()).collect()
    }

    #[track_caller]
    pub fn tab(&self, title: &str) -> Tab {
        let found = self.state().tabs.iter().find(|tab| tab.title == title).cloned();
        found.unwrap_or_else(|| panic!("no tab {title} among {:?}", self.titles()))
    }
}

/// Runs a command with these variables, and with none of the machine's own credentials.
pub fn run_with(project: &Project, variables: &[(&str, &str)], args: &[&str]) -> Output {
    let mut command = project.command(args);
    for name in ["GOOGLE_APPLICATION_CREDENTIALS", "FLIPSIDE_SHEETS_KEY", "FLIPSIDE_SHEETS_TOKEN"] {
        command.env_remove(name);
    }
    command.envs(variables.iter().copied()).output().unwrap().into()
}
