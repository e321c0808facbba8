//! Which `location` takes a path, by nginx's own order.

use std::sync::Arc;

use regex_lite::{Regex, RegexBuilder};

use super::syntax::Directive;

pub(super) struct Location<Rules> {
    pub pattern: Pattern,
    pub rules: Rules,
    pub nested: Vec<Self>,
}

pub(super) enum Pattern {
    Exact(String),
    Prefix {
        start: String,
        beats_expressions: bool,
    },
    /// The error is why an expression cannot be followed.
    Expression(Result<Regex, Arc<str>>),
    /// Only another directive leads to `@name`.
    Named,
}

impl Pattern {
    pub fn of(location: &Directive) -> Self {
        // The modifier may stand apart, or run into what follows.
        let text = location.arguments.concat();
        if let Some(expression) = text.strip_prefix('~') {
            let (expression, ignores_case) =
                expression.strip_prefix('*').map_or((expression, false), |rest| (rest, true));
            Self::Expression(expression_of(expression, ignores_case, location))
        } else if let Some(path) = text.strip_prefix('=') {
            Self::Exact(path.to_owned())
        } else if text.starts_with('@') {
            Self::Named
        } else {
            let start = text.strip_prefix("^~");
            Self::Prefix { beats_expressions: start.is_some(), start: start.unwrap_or(&text).to_owned() }
        }
    }
}

/// nginx has Perl's expressions, of which look-arounds and back-references cannot be followed.
pub(super) fn expression_of(
    text: &str,
    ignores_case: bool,
    directive: &Directive,
) -> Result<Regex, Arc<str>> {
    let built = RegexBuilder::new(text).case_insensitive(ignores_case).build();
    built.map_err(|_| {
        format!("the expression at {} of the config is not understood", directive.place()).into()
    })
}

/// This is the location that has been found so far.
pub(super) struct Found<'a, Rules> {
    pub rules: Option<&'a Rules>,
    /// Whether no expression further out can overrule it.
    is_final: bool,
}

/// An exact location wins. Otherwise the longest prefix does, or what is nested in it, unless an expression matches.
pub(super) fn find<'a, Rules>(
    locations: &'a [Location<Rules>],
    path: &str,
) -> Result<Found<'a, Rules>, Arc<str>> {
    let mut longest: Option<(&Location<Rules>, usize, bool)> = None;
    for location in locations {
        match &location.pattern {
            Pattern::Exact(exact) if exact == path => {
                return Ok(Found { rules: Some(&location.rules), is_final: true });
            }
            Pattern::Prefix { start, beats_expressions }
                if path.starts_with(start) && longest.is_none_or(|(_, length, _)| start.len() > length) =>
            {
                longest = Some((location, start.len(), *beats_expressions));
            }
            _ => {}
        }
    }
    let mut found = Found { rules: None, is_final: false };
    if let Some((location, _, beats_expressions)) = longest {
        found = find(&location.nested, path)?;
        found.rules = found.rules.or(Some(&location.rules));
        if found.is_final || beats_expressions {
            return Ok(found);
        }
    }
    for location in locations {
        if let Pattern::Expression(expression) = &location.pattern
            && expression.as_ref().map_err(Arc::clone)?.is_match(path)
        {
            return Ok(Found {
                rules: find(&location.nested, path)?.rules.or(Some(&location.rules)),
                is_final: true,
            });
        }
    }
    Ok(found)
}
