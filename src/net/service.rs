//! Requests to one remote service.

use std::{
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, header::HeaderMap, redirect};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::{http_url, install_cryptography, retry};
use crate::{Error, Result, error::ErrorKind, locked, model::secrets};

const LARGEST_REPLY: usize = 256 << 20;
const LONGEST_QUOTE: usize = 300;

/// One remote service. Clones share its connections and its rate limit.
#[derive(Clone)]
pub struct Service {
    name: String,
    client: Client,
    retries: usize,
    timeout: Duration,
    repeatable: bool,
    reports_limits: bool,
    /// When one request is told to wait, all of them do.
    quiet_until: Arc<Mutex<Instant>>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Of the last try alone.
    pub latency: Duration,
}

impl Service {
    /// `name` starts each error, as in "Slack answered 403". `address` is any address of the service.
    pub fn new(name: impl Into<String>, address: &str) -> Result<Self> {
        let name = name.into();
        let url = http_url(&name, address)?;
        install_cryptography();
        // A redirect would carry keys in custom headers to another host.
        let mut builder = Client::builder()
            .redirect(redirect::Policy::none())
            .user_agent(concat!("flipside/", env!("CARGO_PKG_VERSION")));
        if url.scheme() == "http" {
            // Reading the system's certificates costs more than hundreds of requests.
            builder = builder.tls_certs_only([]);
        }
        if is_loopback(&url) {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|cause| {
            Error::new(format!("cannot set up a connection to {name}: {}", root_cause(cause)))
        })?;
        secrets::remember_url(address);
        Ok(Self {
            name,
            client,
            retries: 4,
            timeout: Duration::from_secs(60),
            repeatable: true,
            reports_limits: false,
            quiet_until: Arc::new(Mutex::new(Instant::now())),
        })
    }

    #[must_use]
    pub fn retries(self, retries: usize) -> Self {
        Self { retries, ..self }
    }

    /// For each try. A request that times out is not tried again.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// For requests that must not take effect twice: they are tried again only after a 429, or
    /// when no connection was made.
    #[must_use]
    pub fn unrepeatable(self) -> Self {
        Self { repeatable: false, ..self }
    }

    /// For a caller that paces itself: a rate limit comes back at once, as an error of that kind.
    #[must_use]
    pub fn reporting_limits(self) -> Self {
        Self { reports_limits: true, ..self }
    }

    /// Names text to keep out of errors, should the service echo it.
    #[must_use]
    pub fn secret(self, secret: &str) -> Self {
        secrets::remember(secret);
        self
    }

    pub fn request(&self, method: Method, url: &str) -> RequestBuilder {
        self.client.request(method, url).timeout(self.timeout)
    }

    /// Sends, with retries, and fails unless the status is 2xx.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let reply = self.exchange(request).await?;
        if reply.status.is_success() { Ok(reply) } else { Err(self.refusal(&reply)) }
    }

    /// Sends, with retries, and gives the last reply whatever its status.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Reply> {
        let mut delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(self.retries)
            .with_jitter()
            .build();
        loop {
            self.wait_for_rate_limit().await;
            // Only a request that could not be built has no copy.
            let Some(copy) = request.try_clone() else {
                return Err(Error::new(format!("cannot build a request to {}", self.name))
                    .hint("Check its address, and its key for a stray line break."));
            };
            let outcome = try_once(copy).await;
            let advice = match &outcome {
                Ok(reply) => retry::after_reply(reply, self.repeatable, self.reports_limits),
                Err(Fault::Transport(cause)) => retry::after_fault(cause, self.repeatable),
                Err(Fault::TooLarge) => retry::Advice::Stop,
            };
            match (advice, delays.next()) {
                (retry::Advice::BackOff, Some(delay)) => tokio::time::sleep(delay).await,
                (retry::Advice::Wait(delay), Some(_)) => {
                    let mut until = locked(&self.quiet_until);
                    *until = (*until).max(Instant::now() + delay);
                }
                _ => return outcome.map_err(|fault| self.failure(fault)),
            }
        }
    }

    async fn wait_for_rate_limit(&self) {
        let until = || *locked(&self.quiet_until);
        while until() > Instant::now() {
            tokio::time::sleep_until(until()).await;
        }
    }

    pub fn json<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        serde_json::from_slice(&reply.body).map_err(|_| {
            Error::new(format!("{} did not answer with the JSON expected: {}", self.name, self.quote(reply)))
        })
    }

    /// The error for a reply whose status is not the one wanted.
    pub fn refusal(&self, reply: &Reply) -> Error {
        let message = format!("{} answered {}: {}", self.name, reply.status, self.quote(reply));
        let error = Error::of(reply.fault(), message.trim_end_matches([':', ' ']));
        match reply.status.as_u16() {
            300..=399 => error.hint("Redirects are not followed. Give the final address."),
            401 | 403 => error.hint("Check the key and what it is allowed to do."),
            402 | 429 => error.hint("Check the account's limits and credit, or try again later."),
            _ => error,
        }
    }

    fn quote(&self, reply: &Reply) -> String {
        let body = String::from_utf8_lossy(&reply.body);
        let text = secrets::hide(&body);
        let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
        words.skip(1).take(LONGEST_QUOTE).collect()
    }

    fn failure(&self, fault: Fault) -> Error {
        let name = &self.name;
        match fault {
            Fault::TooLarge => Error::new(format!("{name} sent more than {} MB", LARGEST_REPLY >> 20)),
            Fault::Transport(cause) if cause.is_timeout() => Error::of(
                ErrorKind::Transient,
                format!("{name} timed out after {} s", self.timeout.as_secs_f64()),
            ),
            Fault::Transport(cause) => {
                if let Some(error) =
                    causes(&cause).find_map(|cause| Error::out_of_files(cause.downcast_ref()?))
                {
                    return error;
                }
                Error::of(ErrorKind::Transient, format!("cannot reach {name}: {}", root_cause(cause)))
                    .hint("Check its address, and that it is running.")
            }
        }
    }
}

enum Fault {
    Transport(reqwest::Error),
    TooLarge,
}

async fn try_once(request: RequestBuilder) -> Result<Reply, Fault> {
    let started = Instant::now();
    let mut response = request.send().await.map_err(Fault::Transport)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Fault::Transport)? {
        if body.len() + chunk.len() > LARGEST_REPLY {
            return Err(Fault::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    let headers = std::mem::take(response.headers_mut());
    Ok(Reply { status: response.status(), headers, body, latency: started.elapsed() })
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |error| error.source())
}

fn root_cause(error: reqwest::Error) -> String {
    causes(&error.without_url()).last().map(ToString::to_string).unwrap_or_default()
}
