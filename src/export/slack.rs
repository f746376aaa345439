//! A short note to a Slack incoming webhook, whose address is its only credential.

use itertools::Itertools;
use reqwest::{Method, Url};
use serde_json::json;

use super::{content::Line, text::cut};
use crate::{
    Error, Progress, Result,
    model::Tone,
    net::{self, Service},
    present::text::visible,
};

const MOST_LINES: usize = 6;
/// With [`MOST_LINES`], within the 3,000 characters of a section.
const LONGEST_LINE: usize = 400;

/// `link` is an address that was checked.
pub fn post(webhook: &str, lines: &[Line], link: Option<&str>, progress: &Progress) -> Result<()> {
    let path = Url::parse(webhook).map(|url| url.path().to_owned()).unwrap_or_default();
    if path.starts_with("/triggers/") || path.starts_with("/workflows/") {
        return Err(
            Error::new("that is the address of a Slack workflow").hint("Use an app's incoming webhook.")
        );
    }
    let secrets = path.split('/').filter(|part| part.len() > "services".len());
    let service = secrets.fold(Service::new("Slack", webhook)?, Service::secret);

    let texts =
        lines.iter().filter(|line| line.tone != Some(Tone::Quiet)).map(|line| &line.text).collect_vec();
    let shown = texts.iter().take(MOST_LINES).map(|text| inert(text)).collect_vec();
    let more = (texts.len() > MOST_LINES).then(|| format!("… and {} more lines", texts.len() - MOST_LINES));
    let body = shown.iter().chain(&more).join("\n");
    // In plain text nothing is markup, and `verbatim` stops Slack from looking for names and addresses.
    let mut blocks =
        vec![json!({ "type": "section", "text": { "type": "plain_text", "text": body, "emoji": false } })];
    blocks.extend(link.map(|link| {
        let text = format!("<{}|Open the report>", escape(link).replace('|', "%7C"));
        json!({ "type": "section", "text": { "type": "mrkdwn", "text": text, "verbatim": true } })
    }));
    let note = json!({ "text": shown.first(), "mrkdwn": false, "unfurl_links": false, "blocks": blocks });

    let reply =
        net::block_on(progress, service.exchange(service.request(Method::POST, webhook).json(&note)))?;
    if reply.status.is_success() && reply.body.trim_ascii() == b"ok" {
        Ok(())
    } else {
        Err(service.refusal(&reply).hint("Check that the webhook and its channel still exist."))
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Escaping makes text longer, so it is cut until the result fits.
fn inert(text: &str) -> String {
    let shown = |most: usize| escape(&visible(&cut(text, most))).replace('@', "@\u{2060}");
    let mut tries = (1..=8).map(|part| shown(LONGEST_LINE / part));
    tries.find(|line| line.chars().count() <= LONGEST_LINE).unwrap_or_default()
}
