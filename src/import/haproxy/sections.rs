//! `haproxy.cfg` cut into backends, each with the lines that it inherits from `defaults`.
//!
//! The format is one directive a line, with a shell's quoting. The `haproxy-config` crate knows
//! neither line numbers nor `defaults ... from`.

use std::rc::Rc;

use crate::error::{Result, error, unknown};

const SECTIONS: [&str; 17] = [
    "global",
    "defaults",
    "frontend",
    "backend",
    "listen",
    "peers",
    "resolvers",
    "userlist",
    "mailers",
    "program",
    "http-errors",
    "ring",
    "cache",
    "log-forward",
    "fcgi-app",
    "crt-store",
    "traces",
];

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: usize,
    text: &'a str,
    /// Whether it stands inside an `.if` block.
    pub is_conditional: bool,
}

impl Line<'_> {
    pub fn keyword(&self) -> &str {
        self.text.split(|c: char| c.is_whitespace() || c == '#').next().unwrap_or_default()
    }

    pub fn words(&self) -> Result<Vec<String>> {
        // Unlike in a shell, a comment may start in the middle of a word.
        let cuts = self.text.match_indices('#').map(|(at, _)| at).take(16).chain([self.text.len()]);
        let words = cuts.filter_map(|end| shlex::split(&self.text[..end])).next();
        words.ok_or_else(|| error!("a quote is never closed; close it").at_line(self.number))
    }
}

pub(super) struct Section<'a> {
    /// The heading first.
    own: Vec<Line<'a>>,
    defaults: Option<Rc<Section<'a>>>,
}

impl<'a> Section<'a> {
    pub fn heading(&self) -> Line<'a> {
        self.own[0]
    }

    /// In the order in which they take effect.
    pub fn lines(&self) -> Vec<Line<'a>> {
        let chain: Vec<&Self> =
            std::iter::successors(Some(self), |section| section.defaults.as_deref()).collect();
        chain.into_iter().rev().flat_map(|section| section.own.iter().copied()).collect()
    }
}

impl Drop for Section<'_> {
    /// Unlinks in a loop, as a long chain of `from` would overflow the stack.
    fn drop(&mut self) {
        while let Some(mut parent) = self.defaults.take().and_then(Rc::into_inner) {
            self.defaults = parent.defaults.take();
        }
    }
}

/// Each `backend` and `listen` section that has servers, by name.
pub(super) fn backends(text: &str) -> Result<Vec<(String, Section<'_>)>> {
    let mut all_defaults: Vec<(String, Rc<Section>)> = Vec::new();
    let mut backends = Vec::new();
    for own in lines(text).chunk_by(|_, next| !SECTIONS.contains(&next.keyword())) {
        let kind = own[0].keyword();
        if !["defaults", "backend", "listen"].contains(&kind) {
            continue;
        }
        let words = own[0].words()?;
        let defaults = match &words[..] {
            [.., from, parent] if from == "from" => {
                match all_defaults.iter().rfind(|(name, _)| name == parent) {
                    Some(found) => Some(found),
                    None => {
                        return Err(unknown("defaults", parent, all_defaults.iter().map(|each| &*each.0))
                            .at_line(own[0].number));
                    }
                }
            }
            _ => all_defaults.last().filter(|_| kind != "defaults"),
        };
        let section = Section { own: own.to_vec(), defaults: defaults.map(|found| found.1.clone()) };
        let name = words.get(1).cloned().unwrap_or_default();
        if kind == "defaults" {
            all_defaults.push((name, Rc::new(section)));
        } else if own.iter().any(|line| ["server", "server-template"].contains(&line.keyword())) {
            backends.push((name, section));
        }
    }
    Ok(backends)
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let mut depth = 0_usize;
    let line = |(number, text)| {
        let line = Line { number, text: str::trim(text), is_conditional: depth > 0 };
        match line.keyword() {
            ".if" => depth += 1,
            ".endif" => depth = depth.saturating_sub(1),
            _ => {}
        }
        line
    };
    (1..).zip(text.lines()).map(line).collect()
}
