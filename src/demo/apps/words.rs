//! The loose matching that stands in for a model's understanding of language.

use itertools::Itertools;

/// Text as lower-case words, each between spaces.
pub struct Words(String);

impl Words {
    pub fn of(text: &str) -> Self {
        let lower = text.to_lowercase();
        let words = lower.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(format!(" {} ", { words }.join(" ")))
    }

    /// A cue matches from the start of a word, and to its end too when the cue ends in a space.
    pub fn has(&self, cue: &str) -> bool {
        self.0.match_indices(cue).any(|(at, _)| self.0[..at].ends_with(' '))
    }

    pub fn count(&self, cues: &[impl AsRef<str>]) -> usize {
        cues.iter().filter(|cue| self.has(cue.as_ref())).count()
    }

    pub fn any(&self, cues: &[impl AsRef<str>]) -> bool {
        self.count(cues) > 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }
}

/// A prompt, sentence by sentence.
pub struct Instructions(Vec<Words>);

impl Instructions {
    pub fn of(prompt: &str) -> Self {
        let items = prompt.split("\n\n").flat_map(|paragraph| paragraph.split("\n-"));
        Self(items.flat_map(|item| item.split(['.', ';', '!', '?'])).map(Words::of).collect())
    }

    /// Whether some sentence has a cue from each group.
    pub fn state(&self, groups: &[&[&str]]) -> bool {
        self.0.iter().any(|sentence| groups.iter().all(|cues| sentence.any(cues)))
    }

    /// Whether the last sentence that rules on a subject accepts it.
    pub fn accept(&self, is_about_it: impl Fn(&Words) -> bool) -> Option<bool> {
        self.0.iter().rev().filter(|sentence| is_about_it(sentence)).find_map(ruling)
    }
}

fn ruling(sentence: &Words) -> Option<bool> {
    let forbids = [" do not ", " don t ", " never "].iter().any(|start| sentence.0.starts_with(start));
    let turned_round = forbids || sentence.any(&["not bad ", "not good ", "never good "]);
    if sentence.any(&["bad ", "reject", "fail"]) {
        Some(turned_round && !sentence.has("not good "))
    } else if sentence.has("good ") {
        Some(!turned_round && !sentence.has("only "))
    } else if sentence.any(&["not ", "never ", "isn t ", "doesn t ", "don t ", "unreliable", "declin"]) {
        Some(false)
    } else {
        sentence.any(&["count", "accept", "enough", "fine "]).then_some(true)
    }
}
