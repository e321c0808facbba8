//! An nginx config cut into directives, by nginx's own rules.
//!
//! A quote, a `#` or a `}` is special only at the start of a word. The parsers on crates.io are
//! stricter, and refuse configs that nginx runs.

use std::iter::Peekable;
use std::str::Chars;

use shardlab_core::error::{Error, Result, error};

/// No real config nests anywhere near this deep.
const MOST_NESTING: usize = 200;

/// A `Directive` is a name, its arguments and perhaps a block.
pub(super) struct Directive {
    pub name: String,
    pub arguments: Vec<String>,
    pub block: Option<Vec<Directive>>,
    pub line: usize,
    /// This names the file that it stands in, if that was included.
    pub file: Option<String>,
}

impl Directive {
    /// Says where the directive stands, for a message.
    pub fn place(&self) -> String {
        match &self.file {
            Some(file) => format!("{file}: line {}", self.line),
            None => format!("line {}", self.line),
        }
    }
}

/// Reads the directives of one file. `file` is its name, if it was included.
pub(super) fn parse(text: &str, file: Option<&str>) -> Result<Vec<Directive>> {
    Parser { rest: text.chars().peekable(), line: 1, file }.block(0)
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    line: usize,
    file: Option<&'a str>,
}

fn malformed(cause: &str, line: usize) -> Error {
    error!("{cause}; check the file with `nginx -t`").at_line(line)
}

impl Parser<'_> {
    fn take(&mut self) -> Option<char> {
        let c = self.rest.next()?;
        self.line += usize::from(c == '\n');
        Some(c)
    }

    fn skip_line(&mut self) {
        while self.take().is_some_and(|c| c != '\n') {}
    }

    /// Skips spaces and comments, and returns the character that follows them without taking it.
    fn next_start(&mut self) -> Option<char> {
        loop {
            match *self.rest.peek()? {
                '#' => self.skip_line(),
                c if c.is_ascii_whitespace() => drop(self.take()),
                c => return Some(c),
            }
        }
    }

    /// Reads up to the `}` that ends a block, or to the end of the file at depth 0.
    fn block(&mut self, depth: usize) -> Result<Vec<Directive>> {
        let first_line = self.line;
        if depth > MOST_NESTING {
            return Err(malformed(&format!("blocks are nested more than {MOST_NESTING} deep"), first_line));
        }
        let mut directives = Vec::new();
        loop {
            match self.next_start() {
                None if depth == 0 => return Ok(directives),
                None => return Err(malformed("this block is never closed", first_line)),
                Some('}') if depth > 0 => {
                    self.take();
                    return Ok(directives);
                }
                Some(c @ ('{' | '}' | ';')) => {
                    return Err(malformed(&format!("`{c}` is unexpected"), self.line));
                }
                Some(_) => directives.push(self.directive(depth)?),
            }
        }
    }

    fn directive(&mut self, depth: usize) -> Result<Directive> {
        let line = self.line;
        let name = self.word()?;
        let mut arguments = Vec::new();
        while self.next_start().is_some_and(|c| !matches!(c, ';' | '{' | '}')) {
            arguments.push(self.word()?);
        }
        let block = match self.take() {
            Some(';') => None,
            Some('{') if name.ends_with("_by_lua_block") => {
                self.skip_lua();
                None
            }
            Some('{') => Some(self.block(depth + 1)?),
            _ => return Err(malformed("this directive has no `;` at its end", line)),
        };
        Ok(Directive { name, arguments, block, line, file: self.file.map(str::to_owned) })
    }

    fn word(&mut self) -> Result<String> {
        if let Some(quote) = self.rest.next_if(|c| matches!(c, '"' | '\'')) {
            let line = self.line;
            return self.quoted(quote).ok_or_else(|| malformed("a quote is never closed", line));
        }
        let mut word = String::new();
        while let Some(&c) = self.rest.peek() {
            let opens_block = c == '{' && !word.ends_with('$');
            if c.is_ascii_whitespace() || c == ';' || opens_block {
                break;
            }
            self.take();
            self.push(c, &mut word);
        }
        Ok(word)
    }

    /// Reads up to the closing quote. Returns `None` if there is none.
    fn quoted(&mut self, quote: char) -> Option<String> {
        let mut word = String::new();
        loop {
            match self.take()? {
                c if c == quote => return Some(word),
                c => self.push(c, &mut word),
            }
        }
    }

    /// Adds a character to a word. A backslash takes the next character along, whatever that is.
    fn push(&mut self, c: char, word: &mut String) {
        if c != '\\' {
            word.push(c);
            return;
        }
        match self.take() {
            Some(escaped @ ('"' | '\'' | '\\')) => word.push(escaped),
            other => word.extend([c].into_iter().chain(other)),
        }
    }

    /// Skips a block of Lua, in whose strings and comments a brace does not count.
    fn skip_lua(&mut self) {
        let mut open_braces = 1_usize;
        while open_braces > 0
            && let Some(c) = self.take()
        {
            match c {
                '{' => open_braces += 1,
                '}' => open_braces -= 1,
                '"' | '\'' => drop(self.quoted(c)),
                '[' => drop(self.skip_long_string()),
                '-' if self.rest.next_if_eq(&'-').is_some() => {
                    let is_long = self.rest.next_if_eq(&'[').is_some() && self.skip_long_string();
                    if !is_long {
                        self.skip_line();
                    }
                }
                _ => {}
            }
        }
    }

    /// After a `[`, skips the rest of Lua's `[[text]]` or `[==[text]==]`. Returns whether it was one.
    fn skip_long_string(&mut self) -> bool {
        let mut end = String::from("]");
        while self.rest.next_if_eq(&'=').is_some() {
            end.push('=');
        }
        end.push(']');
        if self.rest.next_if_eq(&'[').is_none() {
            return false;
        }
        let mut text = String::new();
        while !text.ends_with(&end)
            && let Some(c) = self.take()
        {
            text.push(c);
        }
        true
    }
}
