//! Keys, addresses and pages.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Method, RequestBuilder, StatusCode, Url, header::AUTHORIZATION};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error, Progress, Result,
    config::secret_in,
    model::secrets,
    net::{Service, block_on, http_url},
};

const NAME: &str = "Langfuse";
const LARGEST_PAGE: &str = "100";
const WRITES_AT_ONCE: usize = 4;

type Query<'a> = &'a [(&'a str, &'a str)];

pub struct Langfuse {
    service: Service,
    address: Url,
    public_key: String,
    secret_key: String,
    progress: Progress,
}

#[derive(Deserialize)]
struct Page<T> {
    data: Vec<T>,
    meta: Paging,
}

/// A list has either numbered pages or a cursor.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paging {
    total_pages: Option<usize>,
    total_items: Option<usize>,
    cursor: Option<String>,
}

impl Langfuse {
    /// Takes the keys, and an address that is not given, from the variables that Langfuse's own SDKs read.
    pub fn new(address: Option<&str>, progress: &Progress) -> Result<Self> {
        let in_variables = || secret_in("LANGFUSE_BASE_URL").or_else(|| secret_in("LANGFUSE_HOST"));
        let address = address.map(String::from).or_else(in_variables).ok_or_else(|| {
            Error::new("the address of Langfuse is not set").hint("Give --url, or set LANGFUSE_BASE_URL.")
        })?;
        let key = |variable: &str| {
            secret_in(variable).ok_or_else(|| {
                Error::new(format!("{variable} is not set"))
                    .hint("Set it to the key from the project's settings in Langfuse.")
            })
        };
        let (public_key, secret_key) = (key("LANGFUSE_PUBLIC_KEY")?, key("LANGFUSE_SECRET_KEY")?);
        secrets::remember(&secret_key);
        let service = Service::new(NAME, &address)?.secret(&secret_key).secret(&public_key);
        let (address, progress) = (http_url(NAME, &address)?, progress.clone());
        let langfuse = Self { service, address, public_key, secret_key, progress };
        let encoded = langfuse.encoded_keys().unwrap_or_default();
        Ok(Self { service: langfuse.service.secret(&encoded), ..langfuse })
    }

    /// As they are sent, and so as a proxy may echo them.
    fn encoded_keys(&self) -> Option<String> {
        let request = self.request(Method::GET, &[]).build().ok()?;
        Some(request.headers().get(AUTHORIZATION)?.to_str().ok()?.trim_start_matches("Basic ").into())
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.address.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "public"]).extend(path);
        }
        self.service.request(method, url.as_str()).basic_auth(&self.public_key, Some(&self.secret_key))
    }

    /// `None` when there is no such thing.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &[&str], query: Query) -> Result<Option<T>> {
        let request = self.request(Method::GET, path).query(query);
        let reply = block_on(&self.progress, self.service.exchange(request))?;
        match reply.status {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => self.service.json(&reply).map(Some),
            _ => Err(self.service.refusal(&reply)),
        }
    }

    pub(super) fn list<T: DeserializeOwned>(&self, path: &[&str], query: Query) -> Result<Vec<T>> {
        self.progress.begin("Reading from Langfuse", 0);
        let (mut all, mut next, mut asked) = (Vec::new(), None::<(&str, String)>, HashSet::new());
        loop {
            let place = next.as_ref().map(|(key, value)| (*key, value.as_str()));
            let query: Vec<_> = query.iter().copied().chain([("limit", LARGEST_PAGE)]).chain(place).collect();
            let Page::<T> { data, meta } = self.get(path, &query)?.ok_or_else(|| {
                Error::new(format!("Langfuse has no /api/public/{}", path.join("/")))
                    .hint("Check the address. A server of your own must run Langfuse v4, in v4 write mode.")
            })?;
            let (number, is_empty) = (asked.len() + 1, data.is_empty());
            all.extend(data);
            let following = match (meta.cursor.filter(|cursor| !cursor.is_empty()), meta.total_pages) {
                (Some(cursor), _) => ("cursor", cursor),
                (None, Some(pages)) if number < pages && !is_empty => ("page", (number + 1).to_string()),
                _ if meta.total_items.is_some_and(|total| total != all.len()) => return Err(shifted()),
                _ => return Ok(all),
            };
            if !asked.insert(following.1.clone()) {
                return Err(Error::new("Langfuse gave the same page twice")
                    .hint("Check that no proxy drops the query from its address."));
            }
            next = Some(following);
        }
    }

    /// Not sent again after a fault that leaves open whether it took effect.
    pub(super) fn write_once<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        let service = self.service.clone().unrepeatable();
        service.json(&block_on(&self.progress, service.send(self.request(method, path).json(body)))?)
    }

    /// For bodies with an id, which may safely arrive twice.
    pub(super) fn post_each(&self, path: &[&str], bodies: &[impl Serialize]) -> Result<()> {
        self.progress.begin("Writing to Langfuse", bodies.len() as u64);
        let sending = stream::iter(bodies)
            .map(|body| self.service.send(self.request(Method::POST, path).json(body)))
            .buffer_unordered(WRITES_AT_ONCE)
            .try_for_each(|_| std::future::ready(self.progress.advance(1)));
        block_on(&self.progress, sending)
    }

    pub(super) fn delete(&self, path: &[&str]) -> Result<()> {
        block_on(&self.progress, self.service.send(self.request(Method::DELETE, path))).map(drop)
    }
}

pub(super) fn shifted() -> Error {
    Error::new("the list changed in Langfuse while it was being read").hint("Try again. Nothing was changed.")
}
