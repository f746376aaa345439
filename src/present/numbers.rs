//! Numbers, times and cells as people read them.

use std::borrow::Cow;

use itertools::Itertools;

use crate::{
    model::{Cell, Time},
    stats::Rate,
};

/// "12,400".
pub fn count(count: usize) -> String {
    count.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// "88.5%". Only all and none read as 100.0% and 0.0%.
pub fn percent(fraction: f64) -> String {
    let percent = 100.0 * fraction;
    format!("{:.1}%", if fraction > 0.0 && fraction < 1.0 { percent.clamp(0.1, 99.9) } else { percent })
}

/// "85.0% (340 of 400)".
pub fn rate(rate: Rate) -> String {
    format!("{} ({} of {})", percent(rate.fraction()), count(rate.passed), count(rate.total))
}

/// "81.2% to 88.2%".
pub fn interval([low, high]: [f64; 2]) -> String {
    format!("{} to {}", percent(low), percent(high))
}

/// "-3.5", "+0.75", "0.0".
pub fn points(points: f64) -> String {
    match points.abs() {
        size if size < 0.005 => "0.0".into(),
        size if size < 1.0 => format!("{points:+.2}"),
        _ => format!("{points:+.1}"),
    }
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 { "< 0.001".into() } else { format!("{p:.3}") }
}

pub fn usd(amount: f64) -> String {
    match amount.abs() {
        size if size == 0.0 || size >= 0.1 => format!("${amount:.2}"),
        size if size < 0.0001 => format!("${amount:.6}"),
        _ => format!("${amount:.4}"),
    }
}

pub fn millis(millis: f64) -> String {
    if millis < 1000.0 { format!("{millis:.0} ms") } else { format!("{:.1} s", millis / 1000.0) }
}

/// To the minute, in UTC.
pub fn time(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M").to_string()
}

/// In UTC.
pub fn day(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d").to_string()
}

/// Text is returned as it is: pass the result through [`text`](super::text) for a terminal.
pub fn cell(cell: &Cell) -> Cow<'_, str> {
    match *cell {
        Cell::Empty => "".into(),
        Cell::Text(ref text) | Cell::Json(ref text) => text.into(),
        Cell::Status(word, _) => word.into(),
        Cell::Bool(value) => value.to_string().into(),
        Cell::Integer(number) => number.to_string().into(),
        Cell::Number(number) if number != 0.0 && !(1e-3..1e15).contains(&number.abs()) => {
            format!("{number:.2e}").into()
        }
        Cell::Number(number) => ((number * 1e4).round() / 1e4).to_string().into(),
        Cell::Rate(fraction) => percent(fraction).into(),
        Cell::Points(change) => points(change).into(),
        Cell::Usd(amount) => usd(amount).into(),
        Cell::Millis(duration) => millis(duration).into(),
        Cell::Time(moment) => time(moment).into(),
    }
}
