//! HTTP with retries, for every service that Flipside calls. No error made here holds an address's
//! path, query or password, or a secret that the caller named.

mod retry;
mod service;

use std::{sync::LazyLock, time::Duration};

use reqwest::Url;
pub use retry::{kind_of_message, kind_of_status};
pub use service::{Reply, Service};
use tokio::runtime::Runtime;

use crate::{Error, Progress, Result};

/// Runs async work from blocking code, and drops it when `progress` is cancelled. All such work
/// shares one runtime, since a pooled connection dies with the runtime that opened it.
pub fn block_on<T>(progress: &Progress, work: impl Future<Output = Result<T>>) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());
    let runtime = RUNTIME.as_ref().map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?;
    runtime.block_on(async {
        tokio::select! {
            biased;
            () = cancelled(progress.clone()) => Err(Error::cancelled()),
            result = work => result,
        }
    })
}

pub async fn cancelled(progress: Progress) {
    while !progress.is_cancelled() {
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

pub fn http_url(name: &str, address: &str) -> Result<Url> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Error::new(format!("the address of {name} is not a URL"))
            .hint("Give one that starts with https:// or http://.")
    })
}

/// Must come before any HTTP client is built.
pub fn install_cryptography() {
    // Fails only when a provider is already installed.
    #[expect(deprecated, reason = "the alternative, with post-quantum key exchange, needs a large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
