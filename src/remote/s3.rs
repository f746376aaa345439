//! Connects to S3-compatible storage with the credentials that the user named, and no others.

use std::{env, path::PathBuf, time::Duration};

use ini::Ini;
use object_store::{
    ClientConfigKey, ClientOptions, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key},
};

use super::Access;
use crate::{Error, Result, net};

/// What a profile calls each setting.
const PROFILE_SETTINGS: [(&str, Key); 7] = [
    ("role_arn", Key::RoleArn),
    ("web_identity_token_file", Key::WebIdentityTokenFile),
    ("aws_access_key_id", Key::AccessKeyId),
    ("aws_secret_access_key", Key::SecretAccessKey),
    ("aws_session_token", Key::Token),
    ("region", Key::Region),
    ("endpoint_url", Key::Endpoint),
];
const CREDENTIALS: [Key; 5] =
    [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::WebIdentityTokenFile, Key::RoleArn];

type Settings = Vec<(Key, String)>;

pub struct Bucket {
    pub reader: AmazonS3,
    /// It has no time limit. The library's runs from the start of a request to the start of its
    /// reply, and so would end an upload that is slow but moving.
    pub writer: AmazonS3,
    /// Empty for AWS.
    pub server: String,
}

pub fn connect(bucket: &str, access: &Access) -> Result<Bucket> {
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
    let is_plain = match &endpoint {
        Some(endpoint) => net::http_url("the storage server", endpoint)?.scheme() == "http",
        None => false,
    };
    let builder = |client: ClientOptions, skipped: &[Key]| {
        let mut builder = AmazonS3Builder::new()
            .with_client_options(client.with_timeout_disabled().with_allow_http(is_plain))
            .with_retry(RetryConfig { max_retries: 5, ..RetryConfig::default() })
            // Parcels are removed one at a time, and some servers have no other way.
            .with_disable_bulk_delete(true);
        for (key, value) in settings.iter().filter(|(key, _)| !skipped.contains(key)) {
            builder = builder.with_config(*key, value);
        }
        if let Some(endpoint) = &endpoint {
            builder = builder.with_config(Key::S3Endpoint, endpoint);
        }
        builder.with_bucket_name(bucket)
    };
    let invalid = |cause| Error::new(format!("the S3 settings are not valid: {cause}"));
    net::install_cryptography();
    // A large download may take any time, so long as it keeps moving.
    let reader = builder(ClientOptions::new().with_read_timeout(Duration::from_secs(120)), &[]);
    let reader = reader.build().map_err(invalid)?;
    let writer = builder(ClientOptions::new(), &[Key::Client(ClientConfigKey::ReadTimeout)]);
    let writer = writer.with_credentials(reader.credentials().clone()).build().map_err(invalid)?;
    Ok(Bucket { reader, writer, server: endpoint.unwrap_or_default() })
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
    // The library would rank this below the profile's region.
    if find(&variables, Key::Region).is_none() {
        variables.extend(find(&variables, Key::DefaultRegion).map(|region| (Key::Region, region)));
    }
    let variable = |name| env::var(name).ok().filter(|name| !name.is_empty());
    let named = access.profile.clone().or(variable("AWS_PROFILE")).or(variable("AWS_DEFAULT_PROFILE"));
    let name = named.as_deref().unwrap_or("default");
    let mut profile = profile(name)?;
    let uses_profile = access.profile.is_some() || !has_credentials(&variables);
    if uses_profile {
        let refusal = |problem: &str| {
            Error::new(format!("the AWS profile `{name}` {problem}")).hint(
                "For a profile that signs in or assumes a role, set the variables that \
                 `aws configure export-credentials --format env` prints.",
            )
        };
        // AWS's own tools would act as the role, and never as the keys beside it.
        if find(&profile, Key::RoleArn).is_some() {
            if find(&profile, Key::WebIdentityTokenFile).is_none() {
                return Err(refusal("assumes a role, which Flipside cannot do"));
            }
            profile.retain(|(key, _)| ![Key::AccessKeyId, Key::SecretAccessKey, Key::Token].contains(key));
        }
        if named.is_some() && !has_credentials(&profile) {
            return Err(refusal("is missing or has no access key"));
        }
    }
    // Keys of one source must not be mixed with the session token of another.
    let overruled = if uses_profile { &mut variables } else { &mut profile };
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
