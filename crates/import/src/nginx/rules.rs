//! What the directives of one `server` or `location` do to a request, as far as that keeps it from an upstream.

use std::sync::Arc;

use regex_lite::Regex;
use shardlab_core::text::excerpt;

use super::locations::expression_of;
use super::syntax::Directive;

const PASSES: [&str; 6] =
    ["proxy_pass", "fastcgi_pass", "uwsgi_pass", "scgi_pass", "grpc_pass", "memcached_pass"];
const CACHES: [&str; 4] = ["proxy_cache", "fastcgi_cache", "uwsgi_cache", "scgi_cache"];
/// Each of these may turn a request away, with one of the statuses beside it.
const GUARDS: [(&str, &[u16]); 7] = [
    ("auth_basic", &[401]),
    ("auth_jwt", &[401]),
    ("auth_request", &[401, 403]),
    ("deny", &[403]),
    ("limit_except", &[403]),
    ("limit_req", &[429, 503]),
    ("limit_conn", &[429, 503]),
];
/// These run a program that may do anything with the request.
const SCRIPTS: [&str; 4] = ["rewrite_by_lua", "access_by_lua", "content_by_lua", "js_content"];
/// A file with one of these in its name holds settings, and no rules.
const SETTINGS_FILES: [&str; 7] = ["params", "mime", "ssl", "tls", "header", "gzip", "fastcgi.conf"];

/// A fate is what becomes of a request.
#[derive(Clone, PartialEq)]
pub(super) enum Fate {
    Hashed,
    /// nginx answers with this status.
    Answered(u16),
    /// It goes to a file or to another upstream.
    Elsewhere,
    Doubtful(Arc<str>),
}

/// The context is what all the rules are judged for.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub upstream: &'a str,
    pub key_follows_rewrites: bool,
    /// The names of the `@locations` that may pass a request to the upstream.
    pub reaching_names: &'a [String],
}

/// A step is a directive of the rewrite phase.
#[derive(Clone)]
enum Step {
    Always(Fate),
    IfMatches(Regex, Fate),
}

/// Guards are the directives that a block passes on to those inside it.
#[derive(Clone, Default)]
pub(super) struct Guards {
    /// A request with one of these statuses may have been turned away.
    statuses: Vec<(u16, Arc<str>)>,
    cache: Option<Arc<str>>,
    /// This is set if a request that goes elsewhere may come back to the upstream.
    fallback: Option<Arc<str>>,
    script: Option<Arc<str>>,
}

#[derive(Clone)]
pub(super) struct Rules {
    steps: Vec<Step>,
    pub guards: Guards,
    /// What the block does with a request that gets past all else.
    content: Fate,
}

fn doubt(directive: &Directive, why: &str) -> Arc<str> {
    format!("`{}` at {} of the config {why}", excerpt(&directive.name), directive.place()).into()
}

/// Returns what a `…_pass` does, or `None` for any other directive.
fn fate_of_pass(directive: &Directive, upstream: &str) -> Option<Fate> {
    let target = directive.arguments.first().filter(|_| PASSES.contains(&directive.name.as_str()))?;
    let after_scheme = target.split_once("://").map_or(target.as_str(), |(_, rest)| rest);
    let starts_path = |rest: &str| {
        rest.is_empty()
            || rest.starts_with('/')
            || ["$request_uri", "$uri"].iter().any(|path| rest.starts_with(path))
    };
    Some(if after_scheme.strip_prefix(upstream).is_some_and(starts_path) {
        Fate::Hashed
    } else if after_scheme.split_once('$').is_some_and(|(start, _)| upstream.starts_with(start)) {
        Fate::Doubtful(doubt(directive, "picks its upstream by a variable"))
    } else {
        Fate::Elsewhere
    })
}

/// Whether anything in a block, however deep, may pass a request to the upstream.
pub(super) fn may_reach(block: &[Directive], upstream: &str) -> bool {
    block.iter().any(|directive| {
        fate_of_pass(directive, upstream).is_some_and(|fate| fate != Fate::Elsewhere)
            || is_unread_include(directive)
            || directive.block.as_ref().is_some_and(|inner| may_reach(inner, upstream))
    })
}

fn is_unread_include(directive: &Directive) -> bool {
    let is_of_settings = |name: &String| SETTINGS_FILES.iter().any(|part| name.contains(part));
    directive.name == "include" && !directive.arguments.iter().any(is_of_settings)
}

/// Returns the status of a `return`, or of a `rewrite` that redirects.
fn status_of(directive: &Directive) -> Option<u16> {
    let words: Vec<&str> = directive.arguments.iter().map(String::as_str).collect();
    let is_url =
        |target: &str| ["http://", "https://", "$scheme"].iter().any(|start| target.starts_with(start));
    match (directive.name.as_str(), &words[..]) {
        ("return", [first, ..]) => Some(first.parse().unwrap_or(302)),
        ("rewrite", [_, _, "permanent"]) => Some(301),
        ("rewrite", [_, target, flags @ ..]) if flags == ["redirect"] || is_url(target) => Some(302),
        _ => None,
    }
}

impl Rules {
    pub fn of(block: &[Directive], inherited: &Guards, context: Context) -> Self {
        let mut rules = Self { steps: Vec::new(), guards: inherited.clone(), content: Fate::Elsewhere };
        for directive in block {
            rules.add(directive, context);
        }
        if let Some(try_files) = block.iter().find(|directive| directive.name == "try_files") {
            let last = try_files.arguments.last().map_or("", String::as_str);
            if rules.content != Fate::Elsewhere || may_come_back(last, context) {
                rules.content = Fate::Doubtful(doubt(try_files, "depends on the files that exist"));
            }
        }
        rules
    }

    fn add(&mut self, directive: &Directive, context: Context) {
        let name = directive.name.as_str();
        let first = directive.arguments.first().map_or("", String::as_str);
        let last = directive.arguments.last().map_or("", String::as_str);
        if let Some(fate) = fate_of_pass(directive, context.upstream) {
            self.content = fate;
        } else if let Some((_, statuses)) = GUARDS.iter().find(|(guard, _)| *guard == name && first != "off")
        {
            self.may_answer(directive, statuses.iter().copied());
        } else if CACHES.contains(&name) {
            self.guards.cache = (first != "off").then(|| doubt(directive, "answers some requests itself"));
        } else if SCRIPTS.iter().any(|script| name.starts_with(script)) {
            self.guards.script = Some(doubt(directive, "runs a program"));
        }
        match name {
            "return" => {
                self.steps.extend(status_of(directive).map(|status| Step::Always(Fate::Answered(status))))
            }
            "internal" => self.steps.push(Step::Always(Fate::Answered(404))),
            "rewrite" => self.add_rewrite(directive, context),
            "if" => self.add_condition(directive, context),
            "limit_req_status" | "limit_conn_status" => self.may_answer(directive, first.parse()),
            "error_page" if last.starts_with('@') && may_come_back(last, context) => {
                self.guards.fallback = Some(doubt(directive, "sends some requests on"));
            }
            _ if is_unread_include(directive) => {
                self.steps
                    .push(Step::Always(Fate::Doubtful(doubt(directive, "names files that were not found"))));
            }
            _ => {}
        }
    }

    fn may_answer(&mut self, directive: &Directive, statuses: impl IntoIterator<Item = u16>) {
        let why = doubt(directive, "may have answered with their status");
        self.guards.statuses.extend(statuses.into_iter().map(|status| (status, why.clone())));
    }

    fn add_rewrite(&mut self, rewrite: &Directive, context: Context) {
        let stays_here = rewrite.arguments.get(2).is_some_and(|flag| flag == "break");
        let fate = match status_of(rewrite) {
            Some(status) => Fate::Answered(status),
            None if stays_here && !context.key_follows_rewrites => return,
            None => Fate::Doubtful(doubt(rewrite, "changes their URI")),
        };
        self.steps.push(
            match expression_of(rewrite.arguments.first().map_or("", String::as_str), false, rewrite) {
                Ok(expression) => Step::IfMatches(expression, fate),
                Err(why) => Step::Always(Fate::Doubtful(why)),
            },
        );
    }

    /// A condition is not worked out, but the status shows which requests it cannot have answered.
    fn add_condition(&mut self, condition: &Directive, context: Context) {
        for directive in condition.block.iter().flatten() {
            if let Some(status) = status_of(directive) {
                self.may_answer(condition, [status]);
            } else if directive.name == "rewrite" || fate_of_pass(directive, context.upstream).is_some() {
                self.steps.push(Step::Always(Fate::Doubtful(doubt(condition, "picks where they go"))));
            }
        }
    }

    /// Returns the fate of a request that the rewrite phase settles.
    pub fn early_fate(&self, path: &str) -> Option<Fate> {
        self.steps.iter().find_map(|step| match step {
            Step::Always(fate) => Some(fate.clone()),
            Step::IfMatches(expression, fate) => expression.is_match(path).then(|| fate.clone()),
        })
    }

    pub fn passes_on(&self) -> bool {
        self.content == Fate::Hashed
    }

    pub fn fate(&self, path: &str, status: Option<u16>) -> Fate {
        if let Some(fate) = self.early_fate(path) {
            return fate;
        }
        let Guards { statuses, cache, fallback, script } = &self.guards;
        let turned_away =
            statuses.iter().find(|(own, _)| status.is_none_or(|status| status == *own)).map(|(_, why)| why);
        let why = match self.content {
            Fate::Hashed => script.as_ref().or(cache.as_ref()).or(turned_away),
            _ => fallback.as_ref(),
        };
        why.map_or_else(|| self.content.clone(), |why| Fate::Doubtful(why.clone()))
    }
}

/// Whether the last argument of `try_files` or `error_page` may lead to the upstream.
fn may_come_back(target: &str, context: Context) -> bool {
    if target.starts_with('@') {
        context.reaching_names.iter().any(|name| name == target)
    } else {
        !target.starts_with('=')
    }
}
