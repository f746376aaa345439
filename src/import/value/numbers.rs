//! Numbers as sheets show them: `0,5`, `1,234.5`, `1 234`, `85%`, `$0.02`.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Dialect, Raw, quoted};
use crate::{Error, Result, error::ErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// The mark under which alone `text` is a number.
    pub(super) fn shown_by(text: &str) -> Option<Self> {
        match (Self::Point.parse(text), Self::Comma.parse(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    fn parse(self, text: &str) -> Option<f64> {
        let (mark, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '$');
        let (text, percent) = text.strip_suffix('%').map_or((text, false), |text| (text.trim_end(), true));
        let (sign, text) = match text.strip_prefix(['-', '−']) {
            Some(unsigned) => ("-", unsigned.trim_start_matches('$')),
            None => ("", text.strip_prefix('+').unwrap_or(text)),
        };
        text.starts_with(|first: char| first.is_ascii_digit() || first == mark).then_some(())?;
        let (whole, fraction) =
            text.split_once(mark).map_or((text, None), |(whole, rest)| (whole, Some(rest)));
        let groups: Vec<_> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
            && (!(1..=3).contains(&first.len())
                || first.starts_with('0')
                || rest.iter().any(|group| group.len() != 3))
        {
            return None;
        }
        let fraction = fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
        // Shifting the point in text keeps 70% equal to a pass mark of 0.7.
        let shift = if percent { "e-2" } else { "" };
        format!("{sign}{}{fraction}{shift}", groups.concat()).parse().ok()
    }
}

impl Raw<'_> {
    /// `None` when this is no number, and an error when it could be two.
    pub(super) fn as_number(self, dialect: Dialect) -> Result<Option<f64>> {
        let Some(text) = self.short_text() else { return Ok(None) };
        let may_group = dialect.decimal.map_or(dialect.point_may_group, |mark| mark == Decimal::Comma);
        if let Ok(number) = text.parse()
            && (!may_group || !self.is_text() || !text.contains('.'))
        {
            return Ok(Some(number));
        }
        match (Decimal::Point.parse(&text), Decimal::Comma.parse(&text), dialect.decimal) {
            (Some(point), Some(comma), None) if point != comma => Err(Error::of(
                ErrorKind::NeedsMapping,
                format!("{} could be {point} or {comma}", quoted(self)),
            )
            .hint("Say which mark starts a fraction, with --decimal point or --decimal comma.")),
            (point, comma, Some(Decimal::Comma)) => Ok(comma.or(point)),
            (point, comma, _) => Ok(point.or(comma)),
        }
    }

    /// A finite number, or `None` for a blank, `NaN` or `n/a`.
    pub fn number(self, dialect: Dialect) -> Result<Option<f64>> {
        if self.is_absent() {
            return Ok(None);
        }
        match self.as_number(dialect)? {
            Some(number) => Ok(number.is_finite().then_some(number)),
            None if self.says_nothing() => Ok(None),
            None => Err(Error::new(format!("{} is not a number", quoted(self)))
                .hint("Write a plain number there, or leave it empty.")),
        }
    }

    /// A whole number from 0, so `1,234` can only be a thousand and more.
    pub fn count(self, dialect: Dialect) -> Result<Option<u32>> {
        let whole = |number: &f64| number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(number);
        let grouped = || {
            let text = self.short_text()?;
            let readings = [
                Decimal::Point.parse(&text),
                Decimal::Comma.parse(&text).filter(|_| dialect.point_may_group),
            ];
            readings.into_iter().flatten().find(whole)
        };
        match self.number(dialect) {
            Ok(None) => Ok(None),
            Ok(Some(number)) if whole(&number) => Ok(Some(number as u32)),
            _ if let Some(number) = grouped() => Ok(Some(number as u32)),
            _ => Err(Error::new(format!("{} is not a whole number from 0", quoted(self)))
                .hint("Write a count there, or leave it empty.")),
        }
    }
}
