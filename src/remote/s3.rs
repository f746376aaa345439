//! Connects to S3-compatible storage with the credentials that the user named, and no others.

use std::{env, path::PathBuf, time::Duration};

use ini::Ini;
use object_store::{
    ClientOptions, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key},
};

use super::Access;
use crate::{Error, Result, net};

/// What a profile calls each setting.
const PROFILE_SETTINGS: [(&str, Key); 5] = [
    ("aws_access_key_id", Key::AccessKeyId),
    ("aws_secret_access_key", Key::SecretAccessKey),
    ("aws_session_token", Key::Token),
    ("region", Key::Region),
    ("endpoint_url", Key::Endpoint),
];
const CREDENTIALS: [Key; 5] =
    [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::WebIdentityTokenFile, Key::RoleArn];

type Settings = Vec<(Key, String)>;

/// The bucket, and the address of its server.
pub fn connect(bucket: &str, access: &Access) -> Result<(AmazonS3, String)> {
    let settings = settings(access)?;
    if !has_credentials(&settings) && !access.ask_metadata_server {
        return Err(Error::new(format!("there are no credentials for s3://{bucket}")).hint(
            "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a --profile. \
             To use this machine's own role, add --instance-role.",
        ));
    }
    let endpoint = access
        .endpoint
        .clone()
        .or_else(|| find(&settings, Key::S3Endpoint))
        .or_else(|| find(&settings, Key::Endpoint));
    // A large parcel may take any time, so long as it keeps moving.
    let client = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(120));
    let mut builder = AmazonS3Builder::new()
        .with_client_options(client)
        .with_retry(RetryConfig { max_retries: 5, ..RetryConfig::default() });
    builder = settings.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value));
    if let Some(endpoint) = &endpoint {
        let url = net::http_url("the storage server", endpoint)?;
        builder = builder.with_config(Key::S3Endpoint, endpoint).with_allow_http(url.scheme() == "http");
    }
    net::install_cryptography();
    let bucket = builder.with_bucket_name(bucket).build();
    let bucket = bucket.map_err(|cause| Error::new(format!("the S3 settings are not valid: {cause}")))?;
    Ok((bucket, endpoint.unwrap_or_default()))
}

/// Later ones win, as with AWS's own tools: `--profile`, then variables, then `AWS_PROFILE`.
fn settings(access: &Access) -> Result<Settings> {
    let variables = env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"))?;
        Some((
            name.to_ascii_lowercase().parse().ok()?,
            value.into_string().ok().filter(|text| !text.is_empty())?,
        ))
    });
    let mut variables: Settings = variables.collect();
    let named =
        access.profile.clone().or_else(|| env::var("AWS_PROFILE").ok().filter(|name| !name.is_empty()));
    let mut profile = profile(named.as_deref().unwrap_or("default"))?;
    if let Some(name) = named.filter(|_| access.profile.is_some() || !has_credentials(&variables))
        && !has_credentials(&profile)
    {
        return Err(Error::new(format!("the AWS profile `{name}` is missing or has no access key")).hint(
            "For a profile that signs in, set the variables that `aws configure export-credentials --format env` prints.",
        ));
    }
    // Keys of one source must not be mixed with the session token of another.
    let overruled =
        if access.profile.is_none() && has_credentials(&variables) { &mut profile } else { &mut variables };
    overruled.retain(|(key, _)| !CREDENTIALS.contains(key));
    Ok([profile, variables].concat())
}

fn profile(name: &str) -> Result<Settings> {
    let in_config = if name == "default" { name.into() } else { format!("profile {name}") };
    let mut settings = Settings::new();
    for (variable, file, section) in
        [("AWS_CONFIG_FILE", "config", &*in_config), ("AWS_SHARED_CREDENTIALS_FILE", "credentials", name)]
    {
        let path = env::var_os(variable)
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".aws").join(file)));
        let Some(path) = path.filter(|path| path.exists()) else { continue };
        // The parser's own message could quote a secret.
        let ini = Ini::load_from_file_noescape(&path).map_err(|_| {
            Error::new(format!("cannot read {} as AWS settings", path.display()))
                .hint("Check its permissions and its syntax.")
        })?;
        let value = |(name, key)| Some((key, ini.get_from(Some(section), name)?.to_owned()));
        settings.extend(PROFILE_SETTINGS.into_iter().filter_map(value));
    }
    Ok(settings)
}

fn find(settings: &Settings, wanted: Key) -> Option<String> {
    settings.iter().rfind(|(key, _)| *key == wanted).map(|(_, value)| value.clone())
}

/// Without one of these pairs, the library would turn to a metadata server.
fn has_credentials(settings: &Settings) -> bool {
    [[Key::AccessKeyId, Key::SecretAccessKey], [Key::WebIdentityTokenFile, Key::RoleArn]]
        .into_iter()
        .any(|pair| pair.into_iter().all(|key| find(settings, key).is_some()))
}
