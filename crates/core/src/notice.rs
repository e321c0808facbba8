//! What a user should hear beside an answer.

use std::fmt::{self, Display};

/// A notice is one sentence that qualifies an answer. It prints as `warning: …` or `note: …`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice {
    /// Whether the answer may be wrong or unsafe because of it. Otherwise it only adds to the answer.
    pub is_warning: bool,
    /// The sentence, which may hold the user's own text.
    pub text: String,
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", if self.is_warning { "warning" } else { "note" }, self.text)
    }
}

/// Notices are gathered in order. Two steps can raise the same doubt, and it is then kept once.
#[derive(Default)]
pub struct Notices(pub Vec<Notice>);

impl Notices {
    pub fn warn(&mut self, text: impl Display) {
        self.add(Notice { is_warning: true, text: text.to_string() });
    }

    pub fn note(&mut self, text: impl Display) {
        self.add(Notice { is_warning: false, text: text.to_string() });
    }

    fn add(&mut self, notice: Notice) {
        if !self.0.contains(&notice) {
            self.0.push(notice);
        }
    }
}
