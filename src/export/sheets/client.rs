//! The calls to Google's Sheets API, and the credentials for them.

use std::{env, fs, path::PathBuf, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode, header::CONTENT_TYPE};
use serde::Deserialize;
use serde_json::{Value, json};

use super::account::{Account, SCOPE};
use crate::{
    Error, Progress, Result,
    config::{Config, secret_in},
    error::OrCannot,
    net::{self, Reply, Service},
};

/// The quota refills each minute, and this many tries take longer than that.
const RETRIES: usize = 14;
const TIMEOUT: Duration = Duration::from_secs(180);
const KEY_FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

enum Credentials {
    Token(String),
    Account(Box<Account>),
}

pub struct Client {
    service: Service,
    credentials: Credentials,
    /// Of the spreadsheet, in the API.
    url: String,
}

#[derive(Deserialize)]
pub struct Described {
    pub properties: Value,
    #[serde(default)]
    pub sheets: Vec<Sheet>,
}

/// Google leaves out what is zero or empty.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Sheet {
    pub properties: Properties,
    pub conditional_formats: Vec<Value>,
    pub developer_metadata: Vec<Value>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Properties {
    pub sheet_id: u32,
    pub title: String,
    pub grid_properties: Grid,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Grid {
    pub row_count: usize,
    pub column_count: usize,
}

#[derive(Deserialize)]
struct Values {
    #[serde(default)]
    values: Vec<Vec<Value>>,
}

impl Credentials {
    /// Only what the user named is looked at: never a metadata server or gcloud's own files.
    fn named_in(config: &Config) -> Result<Self> {
        let settings = &config.sheets;
        if let Some(token) = secret_in(&settings.token_env) {
            return Ok(Self::Token(token));
        }
        let configured = settings.key_file.as_ref().map(|path| config.project().join(path));
        let from_variable =
            || env::var_os(KEY_FILE_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        if let Some(key) = secret_in(&settings.key_env) {
            return Self::of_key(&key).map_err(|error| error.at(&settings.key_env));
        }
        let path = configured.or_else(from_variable).ok_or_else(|| {
            Error::new("there are no credentials for Google Sheets").hint(format!(
                "Set {KEY_FILE_VARIABLE} to a service account's key file, {} to the key itself, or {} to an access token.",
                settings.key_env, settings.token_env
            ))
        })?;
        if path.to_string_lossy().contains("private_key\"") {
            return Err(Error::new("a key was given where the path of its file belongs")
                .hint(format!("Put the key itself in {}.", settings.key_env)));
        }
        Self::of_key(&fs::read_to_string(&path).or_cannot("read", &path)?)
            .map_err(|error| error.at(path.display()))
    }

    fn of_key(key: &str) -> Result<Self> {
        Account::of(key).map(|account| Self::Account(Box::new(account)))
    }

    async fn token(&self) -> Result<String> {
        match self {
            Self::Token(token) => Ok(token.clone()),
            Self::Account(account) => account.token().await,
        }
    }
}

impl Client {
    pub fn new(id: &str, config: &Config) -> Result<Self> {
        let url = format!("{}/v4/spreadsheets/{id}", config.sheets.api_url.trim_end_matches('/'));
        let credentials = Credentials::named_in(config)?;
        Ok(Self { service: Service::new("Google Sheets", &url)?.timeout(TIMEOUT), credentials, url })
    }

    pub fn describe(&self, progress: &Progress) -> Result<Described> {
        let fields = "?fields=properties.title,sheets(properties,conditionalFormats,developerMetadata)";
        self.service.json(&self.call(Method::GET, fields, None, progress)?)
    }

    /// A tab's rows, as the values that they hold and not as they are shown.
    pub fn read_values(&self, title: &str, progress: &Progress) -> Result<Vec<Vec<Value>>> {
        let range = format!("'{title}'");
        let path = format!(
            "/values/{}?valueRenderOption=UNFORMATTED_VALUE",
            utf8_percent_encode(&range, NON_ALPHANUMERIC)
        );
        let read: Values = self.service.json(&self.call(Method::GET, &path, None, progress)?)?;
        Ok(read.values)
    }

    /// All of the requests take effect, or none.
    pub fn update(&self, requests: Vec<Value>, progress: &Progress) -> Result<()> {
        let body = json!({ "requests": requests }).to_string();
        self.call(Method::POST, ":batchUpdate", Some(body), progress).map(drop)
    }

    /// `ranges` are JSON objects, joined by commas. RAW is what keeps text from becoming a formula.
    pub fn write_values(&self, ranges: &str, progress: &Progress) -> Result<()> {
        let body = format!(r#"{{"valueInputOption":"RAW","data":[{ranges}]}}"#);
        self.call(Method::POST, "/values:batchUpdate", Some(body), progress).map(drop)
    }

    fn call(&self, method: Method, path: &str, body: Option<String>, progress: &Progress) -> Result<Reply> {
        net::block_on(progress, async {
            let token = self.credentials.token().await?;
            let service = self.service.clone().secret(&token);
            let mut request = service.request(method, &format!("{}{path}", self.url)).bearer_auth(token);
            if let Some(body) = body {
                request = request.header(CONTENT_TYPE, "application/json").body(body);
            }
            // Only an exhausted quota is worth the long wait.
            let mut reply = match request.try_clone() {
                Some(copy) => service.exchange(copy).await?,
                None => return service.send(request).await,
            };
            if reply.status == StatusCode::TOO_MANY_REQUESTS {
                reply = service.clone().retries(RETRIES).exchange(request).await?;
            }
            if reply.status.is_success() {
                Ok(reply)
            } else {
                Err(self.advised(service.refusal(&reply), reply.status))
            }
        })
    }

    fn advised(&self, error: Error, status: StatusCode) -> Error {
        match (status.as_u16(), &self.credentials) {
            (403, Credentials::Account(account)) => error.hint(format!(
                "Share the spreadsheet with {} as an editor, and enable the Sheets API in that account's project.",
                account.email
            )),
            (403, Credentials::Token(_)) => {
                error.hint(format!("The token needs the scope {SCOPE}, and its owner must be an editor."))
            }
            (401, Credentials::Token(_)) => error.hint("Access tokens last an hour. Get a new one."),
            (404, _) => error.hint("Check the address. The spreadsheet must exist already."),
            _ => error,
        }
    }
}
