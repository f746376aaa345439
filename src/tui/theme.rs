//! Screens paint with roles. The theme turns them into colours once a frame is complete.

use std::{collections::BTreeMap, fs, path::Path};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    style::{Color, Modifier, Style},
    text::Span,
};
use strum::{EnumCount, EnumString};

use crate::{Error, Result, error::OrCannot, model::Tone};

static BUNDLED: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// What a piece of the screen means. Any ratatui call that takes a style takes one of these.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, EnumCount, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    #[default]
    Plain,
    Strong,
    Quiet,
    Accent,
    Border,
    Good,
    Warning,
    Bad,
    // From here on, a role lies over one of those above and does not replace it.
    Cursor,
    RestingCursor,
    Removed,
    Added,
    Found,
    Chosen,
    GoodBadge,
    BadBadge,
}

impl Role {
    pub fn span(self, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self)
    }
}

/// Until [`Theme::apply`], a cell's two colours hold the numbers of its roles.
impl From<Role> for Style {
    fn from(role: Role) -> Self {
        let number = Color::Indexed(role as u8);
        if (role as u8) < Role::Cursor as u8 { Self::new().fg(number) } else { Self::new().bg(number) }
    }
}

impl From<Tone> for Role {
    fn from(tone: Tone) -> Self {
        match tone {
            Tone::Good => Self::Good,
            Tone::Warning => Self::Warning,
            Tone::Bad => Self::Bad,
            Tone::Quiet => Self::Quiet,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Background {
    Dark,
    Light,
}

#[derive(Debug, Clone, Default)]
pub struct Theme([Style; Role::COUNT]);

impl Theme {
    pub fn bundled_names() -> impl Iterator<Item = &'static str> {
        BUNDLED.files().filter_map(|file| file.path().file_stem()?.to_str()).sorted()
    }

    /// `name` is a bundled theme, `auto`, `colorblind`, or a file of changes to the automatic theme.
    pub fn named(name: &str, background: impl FnOnce() -> Option<Background>) -> Result<Self> {
        if let Some(text) = BUNDLED.get_file(format!("{name}.toml")).and_then(|file| file.contents_utf8()) {
            return Self::default().with(text);
        }
        let bundled = |name| Self::named(name, (|| None) as fn() -> _);
        let background = background();
        let automatic = match background {
            Some(Background::Dark) => "dark",
            Some(Background::Light) => "light",
            None => "terminal",
        };
        let path = Path::new(name);
        match name {
            "auto" => bundled(automatic),
            "colorblind" if background == Some(Background::Light) => bundled("colorblind-light"),
            "colorblind" => bundled("colorblind-dark"),
            _ if path.is_file() => {
                let text = fs::read_to_string(path).or_cannot("read", path)?;
                bundled(automatic)?.with(&text).map_err(|error| error.at(name))
            }
            _ => Err(Error::new(format!("there is no theme called {name}")).hint(format!(
                "Use auto, colorblind, {}, or the path of a theme file.",
                Self::bundled_names().join(", ")
            ))),
        }
    }

    fn with(mut self, text: &str) -> Result<Self> {
        let styles: BTreeMap<String, String> =
            toml::from_str(text).map_err(|cause| Error::new(cause.to_string()))?;
        for (name, words) in styles {
            let role: Role = name.parse().map_err(|_| {
                Error::new(format!("{name} is not a role")).hint("themes/terminal.toml lists the roles.")
            })?;
            self.0[role as usize] = parse_style(&words).map_err(|error| error.at(name))?;
        }
        Ok(self)
    }

    pub fn style(&self, role: Role) -> Style {
        self.0[role as usize]
    }

    pub fn has_colour(&self) -> bool {
        self.0.iter().any(|style| style.fg.or(style.bg).is_some())
    }

    pub(super) fn apply(&self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            let roles = [&mut cell.fg, &mut cell.bg].map(|colour| std::mem::replace(colour, Color::Reset));
            for role in roles {
                let Color::Indexed(number) = role else { continue };
                let style = self.0.get(usize::from(number)).copied().unwrap_or_default();
                // Dim text is unreadable once reversed.
                if style.add_modifier.contains(Modifier::REVERSED) {
                    cell.modifier.remove(Modifier::DIM);
                }
                cell.set_style(style);
            }
        }
    }
}

fn parse_style(words: &str) -> Result<Style> {
    let colour = |word: &str| {
        word.parse::<Color>().map_err(|_| {
            Error::new(format!("\"{word}\" is not a colour"))
                .hint("Write a style like \"white on #303030 bold\".")
        })
    };
    let (mut style, mut words) = (Style::new(), words.split_whitespace());
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(colour(words.next().unwrap_or_default())?),
            None => style.fg(colour(word)?),
        };
    }
    Ok(style)
}
