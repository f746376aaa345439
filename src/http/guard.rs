//! Who may call. Both checks come before a body is read.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use subtle::ConstantTimeEq;

use super::failure::Failure;
use crate::{Error, Result};

pub struct Guard {
    pub token: String,
    /// Names that the server goes by, besides `localhost` and any IP address.
    pub hosts: Vec<String>,
}

impl Guard {
    pub fn new_token() -> Result<String> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|cause| Error::new(format!("cannot make a token: {cause}")))?;
        Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
    }

    /// A web page can make its own name lead here, but cannot make a browser send another name.
    fn goes_by(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let mut names = self.hosts.iter().map(String::as_str).chain(["localhost"]);
        authority.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || names.any(|name| name.eq_ignore_ascii_case(authority.host()))
    }

    fn accepts(&self, authorization: &str) -> bool {
        authorization.split_once(' ').is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && token.trim().as_bytes().ct_eq(self.token.as_bytes()).into()
        })
    }
}

pub async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let [host, authorization] = [header::HOST, header::AUTHORIZATION]
        .map(|name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default());
    if !guard.goes_by(host) {
        let error =
            Error::new("the Host header names another server").hint("Start the server with --host NAME.");
        return Err(Failure(StatusCode::FORBIDDEN, error));
    }
    if !guard.accepts(authorization) {
        let error = Error::new("the token is missing or wrong").hint("Send `Authorization: Bearer TOKEN`.");
        return Err(Failure(StatusCode::UNAUTHORIZED, error));
    }
    Ok(next.run(request).await)
}
