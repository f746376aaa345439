//! The keys that work on the screen below.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
};

use crate::{
    present::text,
    tui::{
        Action, Context, Keys, Pane, Role, Screen,
        action::Offer,
        registry::TABS,
        shell::Layer,
        widgets::{Document, Paragraph, Reader},
    },
};

const SYMBOLS: [(&str, Role, &str); 6] = [
    ("✓", Role::Good, "Passed"),
    ("✗", Role::Bad, "Failed"),
    ("!", Role::Warning, "The app or a scorer gave an error"),
    ("?", Role::Quiet, "Not scored"),
    ("~", Role::Warning, "Flaky: its repeats disagree, or it has flipped with no change"),
    ("·", Role::Quiet, "Not in that run"),
];

pub struct Help {
    reader: Reader,
}

impl Help {
    pub(in crate::tui) fn new(offers: &[(Layer, Offer)]) -> Self {
        let width = offers.iter().map(|offer| text::width(&offer.1.binding.key_labels().join(" "))).max();
        let width = width.unwrap_or_default() + 2;
        let entry = |keys: &str, role: Role, about: &str| {
            Paragraph::styled(&format!("  {keys:<width$}"), role).hanging().and(about, Role::Plain)
        };
        let mut document = Document::default();
        let offers = offers.iter().map(|offer| offer.1).filter(|offer| !offer.binding.keys.is_empty());
        for (group, offers) in &offers.chunk_by(|offer| offer.group) {
            document.heading(group);
            for Offer { binding, obstacle, .. } in offers {
                let line = entry(&binding.key_labels().join(" "), Role::Strong, binding.about);
                document
                    .push(line.and(&obstacle.map(|why| format!(". {why}")).unwrap_or_default(), Role::Quiet));
            }
        }
        document.push(entry(&format!("1 to {}", TABS.len()), Role::Strong, "Go to a tab"));
        document.heading("Symbols");
        SYMBOLS.into_iter().for_each(|(symbol, role, about)| document.push(entry(symbol, role, about)));
        let mut reader = Reader::default();
        reader.set(document);
        Self { reader }
    }
}

impl Keys for Help {
    const TITLE: &str = "Help";
    const ACTIONS: &[Action<Self>] = &[Action::new("? q enter", "Close the help", |_, cx| cx.close())];
}

impl Screen for Help {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(84, 64))
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.reader]
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.reader.draw_in_popup(area, buffer);
    }
}
