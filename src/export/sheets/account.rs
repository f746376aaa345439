//! Signing in as a service account: a signed claim is exchanged for an access token.

use std::time::{Duration, Instant};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use reqwest::Method;
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{Error, Result, net::Service};

pub const SCOPE: &str = "https://www.googleapis.com/auth/spreadsheets";
/// Google wants this one whichever address the key names.
const AUDIENCE: &str = "https://oauth2.googleapis.com/token";
const CLAIM_SECONDS: i64 = 3600;
/// A token lasts an hour, and a request with its retries must end within that.
const TOKEN_USE: Duration = Duration::from_secs(30 * 60);

pub struct Account {
    pub email: String,
    key: RsaKeyPair,
    token_url: String,
    service: Service,
    token: Mutex<Option<(String, Instant)>>,
}

#[derive(Deserialize)]
struct KeyFile {
    client_email: String,
    private_key: String,
    token_uri: String,
}

impl Account {
    /// The parsers' own messages could quote the key, so they are not passed on.
    pub fn of(json: &str) -> Result<Self> {
        let not_a_key = || {
            Error::new("this is not the key of a service account")
                .hint("Download one as JSON from the account's Keys page in the Google Cloud console.")
        };
        let file: KeyFile = serde_json::from_str(json).map_err(|_| not_a_key())?;
        let der = PrivatePkcs8KeyDer::from_pem_slice(file.private_key.as_bytes()).map_err(|_| not_a_key())?;
        Ok(Self {
            email: file.client_email,
            key: RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).map_err(|_| not_a_key())?,
            service: Service::new("Google", &file.token_uri)?,
            token_url: file.token_uri,
            token: Mutex::default(),
        })
    }

    pub async fn token(&self) -> Result<String> {
        let mut known = self.token.lock().await;
        if let Some((token, since)) = &*known
            && since.elapsed() < TOKEN_USE
        {
            return Ok(token.clone());
        }
        let token = self.sign_in().await.map_err(|error| {
            error
                .at(format_args!("cannot sign in as {}", self.email))
                .hint("Check the network and this machine's clock, and that the key has not been revoked.")
        })?;
        *known = Some((token.clone(), Instant::now()));
        Ok(token)
    }

    async fn sign_in(&self) -> Result<String> {
        let claim = self.signed_claim()?;
        let service = self.service.clone().secret(&claim);
        let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &claim)];
        let reply = service.send(service.request(Method::POST, &self.token_url).form(&form)).await?;
        // A reply that cannot be read may still hold a token, so it is not quoted.
        let granted: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        granted["access_token"]
            .as_str()
            .map(Into::into)
            .ok_or_else(|| Error::new("Google gave no access token"))
    }

    /// A JWT.
    fn signed_claim(&self) -> Result<String> {
        let now = jiff::Timestamp::now().as_second();
        let header = json!({ "alg": "RS256", "typ": "JWT" });
        let claims = json!({ "iss": self.email, "scope": SCOPE, "aud": AUDIENCE, "iat": now, "exp": now + CLAIM_SECONDS });
        let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::new("the key could not sign"))?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
