//! `haproxy.cfg` cut into backends, each with the lines that it inherits from `defaults`.
//!
//! The format is one directive a line, with a shell's quoting. The `haproxy-config` crate knows
//! neither line numbers nor `defaults ... from`.

use std::rc::Rc;

use shardlab_core::error::{Context, Result, error, unknown};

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
        // A `#` inside quotes starts no comment, and cutting there fails, so the next one is tried.
        let comment_starts = self.text.match_indices('#').map(|(at, _)| at).take(16);
        for end in comment_starts.chain([self.text.len()]) {
            if let Some(words) = shlex::split(&self.text[..end]) {
                return Ok(words);
            }
        }
        Err(error!("a quote is never closed; close it").at_line(self.number))
    }
}

/// A `Section` is a `defaults`, `backend` or `listen` block, linked to the defaults that it inherits.
pub(super) struct Section<'a> {
    /// These are the section's own lines, starting with its heading.
    own: Vec<Line<'a>>,
    defaults: Option<Rc<Section<'a>>>,
}

impl<'a> Section<'a> {
    pub fn heading(&self) -> Line<'a> {
        self.own[0]
    }

    /// Returns the inherited lines and then its own, in the order in which they take effect.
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

/// Returns each `backend` and `listen` section that has servers, by name.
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
                Some(defaults_named(parent, &all_defaults).at_line(own[0].number)?)
            }
            _ if kind == "defaults" => None,
            _ => all_defaults.last().map(|(_, latest)| latest.clone()),
        };
        let section = Section { own: own.to_vec(), defaults };
        let name = words.get(1).cloned().unwrap_or_default();
        if kind == "defaults" {
            all_defaults.push((name, Rc::new(section)));
        } else if own.iter().any(|line| ["server", "server-template"].contains(&line.keyword())) {
            backends.push((name, section));
        }
    }
    Ok(backends)
}

/// Returns the own lines of each `frontend`, `backend` and `listen` section.
pub(super) fn proxies(text: &str) -> Vec<Vec<Line<'_>>> {
    let lines = lines(text);
    let sections = lines.chunk_by(|_, next| !SECTIONS.contains(&next.keyword()));
    sections
        .filter(|own| ["frontend", "backend", "listen"].contains(&own[0].keyword()))
        .map(<[Line]>::to_vec)
        .collect()
}

/// Returns the latest `defaults` section that has this name.
fn defaults_named<'a>(wanted: &str, all: &[(String, Rc<Section<'a>>)]) -> Result<Rc<Section<'a>>> {
    match all.iter().rfind(|(name, _)| name == wanted) {
        Some((_, section)) => Ok(section.clone()),
        None => Err(unknown("defaults", wanted, all.iter().map(|(name, _)| name.as_str()))),
    }
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut open_ifs = 0_usize;
    for (index, text) in text.lines().enumerate() {
        let line = Line { number: index + 1, text: text.trim(), is_conditional: open_ifs > 0 };
        match line.keyword() {
            ".if" => open_ifs += 1,
            ".endif" => open_ifs = open_ifs.saturating_sub(1),
            _ => {}
        }
        lines.push(line);
    }
    lines
}
