//! Whether a request reaches an upstream, by the `server` blocks of the config.

use std::sync::Arc;

use shardlab_core::workload::file::{Reach, Routed};

use super::locations::{self, Location, Pattern, expression_of};
use super::rules::{self, Context, Fate, Guards, Rules};
use super::syntax::Directive;

const SEVERAL_SITES: &str = "the config has several `server` blocks that treat them differently, and the log does not show which took them";

pub(super) struct Routes {
    sites: Vec<Site>,
    /// This is set if the blocks that use the upstream may be in files that were not read.
    missing: Option<Arc<str>>,
    several_sites: Arc<str>,
    no_path: Arc<str>,
}

/// A site is one `server` block.
struct Site {
    names: Vec<Name>,
    is_default: bool,
    may_reach: bool,
    rules: Rules,
    locations: Vec<Location<Rules>>,
    /// nginx redirects each of these paths to the location that has a slash after it.
    folders: Vec<String>,
}

/// A name is one of `server_name`. Of several that match, an earlier kind wins.
enum Name {
    Exact(String),
    Ending(String),
    Start(String),
    Expression(Option<regex_lite::Regex>),
}

impl Routes {
    /// Returns `None` if the config has no `server` of HTTP, or one of a `stream` that takes all to the upstream.
    pub fn of(directives: &[Directive], upstream: &str, key_follows_rewrites: bool) -> Option<Self> {
        let blocks_named = |name| {
            directives.iter().filter(move |each| each.name == name).filter_map(|each| each.block.as_deref())
        };
        if blocks_named("stream").any(|block| rules::may_reach(block, upstream)) {
            return None;
        }
        let context = Context { upstream, key_follows_rewrites, reaching_names: &[] };
        let mut sites = Vec::new();
        for level in blocks_named("http").chain([directives]) {
            let inherited = Rules::of(level, &Guards::default(), context).guards;
            let servers =
                level.iter().filter(|each| each.name == "server").filter_map(|each| each.block.as_deref());
            sites.extend(servers.map(|block| Site::of(block, &inherited, context)));
        }
        if sites.is_empty() {
            return None;
        }
        let is_used = sites.iter().any(|site| site.may_reach);
        Some(Self {
            missing: (!is_used).then(|| "no `server` block of the config passes to this upstream".into()),
            sites,
            several_sites: SEVERAL_SITES.into(),
            no_path: "the log has no URI, by which the config routes".into(),
        })
    }

    pub fn reach(&self, request: &Routed) -> Reach {
        if let Some(why) = &self.missing {
            return Reach::Doubtful(why.clone());
        }
        let path = request.path.map(String::from_utf8_lossy);
        let fate_in = |site: &Site| match &path {
            Some(path) => site.fate(path, request.status),
            None if site.takes_every_path() => site.fate("/", request.status),
            None => Fate::Doubtful(self.no_path.clone()),
        };
        let host = request.host.map(String::from_utf8_lossy);
        let best =
            host.as_ref().and_then(|host| self.sites.iter().filter_map(|site| site.rank_for(host)).min());
        let mut agreed = None;
        for (place, site) in self.sites.iter().enumerate() {
            let is_candidate = match &host {
                Some(host) if best.is_some() => site.rank_for(host) == best,
                Some(_) => site.is_default || place == 0,
                None => true,
            };
            let reach = match is_candidate.then(|| fate_in(site)) {
                None => continue,
                // A site that would have answered with another status did not take the request.
                Some(Fate::Answered(own)) if request.status.is_some_and(|status| status != own) => continue,
                Some(Fate::Answered(_) | Fate::Elsewhere) => Reach::No,
                Some(Fate::Hashed) => Reach::Yes,
                Some(Fate::Doubtful(why)) => return Reach::Doubtful(why),
            };
            if *agreed.get_or_insert(reach.clone()) != reach {
                return Reach::Doubtful(self.several_sites.clone());
            }
        }
        agreed.unwrap_or(Reach::No)
    }
}

impl Site {
    fn of(block: &[Directive], inherited: &Guards, context: Context) -> Self {
        let named = |name: &'static str| block.iter().filter(move |each| each.name == name);
        let reaches = |location: &&Directive| {
            rules::may_reach(location.block.as_deref().unwrap_or_default(), context.upstream)
        };
        let reaching_names: Vec<String> =
            named("location").filter(reaches).map(|location| location.arguments.concat()).collect();
        let context = Context { reaching_names: &reaching_names, ..context };
        let rules = Rules::of(block, inherited, context);
        let locations = locations_in(block, &rules.guards, context);
        let folder_of = |location: &Location<Rules>| match &location.pattern {
            Pattern::Prefix { start, .. } if location.rules.passes_on() => {
                start.strip_suffix('/').map(str::to_owned)
            }
            _ => None,
        };
        let has_own_location = |path: &String| {
            locations.iter().any(|each| matches!(&each.pattern, Pattern::Exact(own) | Pattern::Prefix { start: own, .. } if own == path))
        };
        let name_of = |directive: &Directive| {
            directive.arguments.iter().map(|text| Name::of(text, directive)).collect::<Vec<_>>()
        };
        Self {
            names: named("server_name").flat_map(name_of).collect(),
            is_default: named("listen")
                .any(|listen| listen.arguments.iter().any(|word| word.starts_with("default"))),
            may_reach: rules::may_reach(block, context.upstream),
            folders: locations.iter().filter_map(folder_of).filter(|path| !has_own_location(path)).collect(),
            rules,
            locations,
        }
    }

    /// Returns how well the site's best name fits a host. A lower rank is better.
    fn rank_for(&self, host: &str) -> Option<(u8, std::cmp::Reverse<usize>)> {
        let rank = |name: &Name| match name {
            Name::Exact(exact) => (exact == host).then_some((0, 0)),
            Name::Ending(end) => host.ends_with(end).then_some((1, end.len())),
            Name::Start(start) => host.starts_with(start).then_some((2, start.len())),
            Name::Expression(expression) => {
                expression.as_ref().is_none_or(|each| each.is_match(host)).then_some((3, 0))
            }
        };
        // `.example.com` also stands for the name without the dot.
        let is_bare = |name: &Name| matches!(name, Name::Ending(end) if end[1..] == *host);
        let ranks = self.names.iter().filter_map(|name| rank(name).or(is_bare(name).then_some((4, 0))));
        ranks.map(|(kind, length)| (kind, std::cmp::Reverse(length))).min()
    }

    fn takes_every_path(&self) -> bool {
        let is_root = |location: &Location<Rules>| {
            matches!(&location.pattern, Pattern::Prefix { start, .. } if start == "/")
                && location.nested.is_empty()
        };
        self.locations.iter().all(is_root)
    }

    fn fate(&self, path: &str, status: Option<u16>) -> Fate {
        let fate =
            self.rules.early_fate(path).unwrap_or_else(|| match locations::find(&self.locations, path) {
                _ if self.folders.iter().any(|folder| folder == path) => Fate::Answered(301),
                Ok(found) => found.rules.unwrap_or(&self.rules).fate(path, status),
                Err(why) => Fate::Doubtful(why),
            });
        if matches!(fate, Fate::Doubtful(_)) && !self.may_reach { Fate::Elsewhere } else { fate }
    }
}

impl Name {
    fn of(text: &str, directive: &Directive) -> Self {
        let lower = text.to_ascii_lowercase();
        if let Some(expression) = text.strip_prefix('~') {
            Self::Expression(expression_of(expression, true, directive).ok())
        } else if lower.starts_with("*.") || lower.starts_with('.') {
            Self::Ending(lower.trim_start_matches('*').to_owned())
        } else if let Some(start) = lower.strip_suffix('*') {
            Self::Start(start.to_owned())
        } else {
            Self::Exact(lower)
        }
    }
}

fn locations_in(block: &[Directive], inherited: &Guards, context: Context) -> Vec<Location<Rules>> {
    let mut locations = Vec::new();
    for directive in block.iter().filter(|directive| directive.name == "location") {
        let inner = directive.block.as_deref().unwrap_or_default();
        let rules = Rules::of(inner, inherited, context);
        locations.push(Location {
            pattern: Pattern::of(directive),
            nested: locations_in(inner, &rules.guards, context),
            rules,
        });
    }
    locations
}
