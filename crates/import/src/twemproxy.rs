//! `nutcracker.yml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};
use shardlab_core::cluster::Node;
use shardlab_core::error::{Context, Result, bail, error, unknown};
use shardlab_core::scheme::Scheme;
use shardlab_core::spec::{Spec, whole_number};
use shardlab_core::text::excerpt;

use super::config::{Config, Input, Reader, ServerLine, not_modelled, pick, servers};

pub(super) const READER: Reader = Reader {
    what: "a nutcracker.yml with `servers`",
    recognises: |text| text.lines().any(starts_the_servers),
    has_pools: true,
    read,
};

fn starts_the_servers(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.trim_end().trim_matches(['"', '\'']) == "servers")
}

type Setting = Option<Spanned<String>>;

/// A `Pool` holds the settings that bear on placement. A pool's other settings are not read.
#[derive(Deserialize)]
struct Pool {
    hash: Setting,
    distribution: Setting,
    hash_tag: Setting,
    auto_eject_hosts: Setting,
    servers: Option<Vec<Spanned<String>>>,
}

fn line_of<T>(value: &Spanned<T>) -> usize {
    value.defined.line() as usize
}

fn read(&Input { text, pool: wanted, .. }: &Input) -> Result<Config> {
    let pools = parse_yaml(text)?;
    check_spelling(text)?;
    let pool = pick(pools.into_iter().filter(|(_, pool)| pool.servers.is_some()).collect(), wanted, "pool")?;
    if let Some(random) = pool.distribution.as_ref().filter(|distribution| distribution.value == "random") {
        return Err(not_modelled("distribution: random").at_line(line_of(random)));
    }

    let mut spec: Spec = "twemproxy:auto_eject_hosts=false".parse()?;
    let settings = [
        ("hash", &pool.hash),
        ("distribution", &pool.distribution),
        ("hash_tag", &pool.hash_tag),
        ("auto_eject_hosts", &pool.auto_eject_hosts),
    ];
    for (name, setting) in settings {
        if let Some(setting) = setting {
            spec = spec.with(name, &setting.value);
            // The scheme is built after each setting, so that an error names that setting's line.
            Scheme::from_spec(&spec).at_line(line_of(setting))?;
        }
    }
    let scheme = Scheme::from_spec(&spec)?;
    let mut lines = Vec::new();
    for entry in pool.servers.iter().flatten() {
        let line = line_of(entry);
        lines.push(ServerLine { node: server(&entry.value, line).at_line(line)?, label: line.to_string() });
    }
    let mut warnings = Vec::new();
    let cluster = servers(lines, &mut warnings)?;
    Ok(Config::new(scheme, cluster, warnings))
}

fn parse_yaml(text: &str) -> Result<BTreeMap<String, Pool>> {
    // To twemproxy every value is text, even a password such as 12e4567890.
    let options = serde_saphyr::options! { non_finite_float_policy: NonFiniteFloatPolicy::AsString };
    serde_saphyr::from_str_with_options(text, options).map_err(|cause| {
        // The parser's own message is not shown, since it may quote a password.
        let line = cause.location().map(|location| location.line() as usize);
        let faulty = line.and_then(|line| text.lines().nth(line.saturating_sub(1))).unwrap_or_default();
        let message = match cause.without_snippet() {
            serde_saphyr::Error::DuplicateMappingKey { key: Some(name), .. } => {
                error!("duplicate name `{}`; keep one", excerpt(name))
            }
            _ if faulty.contains(['\t', '\u{a0}']) => {
                error!("YAML needs plain spaces, and this line has a tab or a no-break space; replace it")
            }
            _ => error!(
                "the file must be YAML that maps each pool's name to its settings (a hash tag goes in quotes); \
                 check it with `nutcracker -t`"
            ),
        };
        match line {
            Some(line) => message.at_line(line),
            None => message,
        }
    })
}

/// Forks add settings, so only one that is nearly the name of a setting read here is refused.
fn check_spelling(text: &str) -> Result<()> {
    const READ: [&str; 4] = ["hash", "hash_tag", "distribution", "auto_eject_hosts"];
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.starts_with(' ')) {
        let name = line.split_once(':').map_or("", |(name, _)| name.trim().trim_matches(['"', '\'']));
        let is_near =
            |known: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), known) <= known.len() / 4;
        if !name.starts_with(['#', '-']) && !READ.contains(&name) && READ.iter().any(is_near) {
            return Err(unknown("setting", name, READ).at_line(number));
        }
    }
    Ok(())
}

/// Reads `host:port:weight` or `/socket:weight`, and then perhaps an alias.
fn server(entry: &str, line: usize) -> Result<Node> {
    let (address, alias) =
        entry.rsplit_once(' ').map_or((entry, None), |(address, alias)| (address.trim_end(), Some(alias)));
    let is_socket = address.starts_with('/');
    let has_port = |name: &str| name.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let Some((name, weight)) =
        address.rsplit_once(':').filter(|(name, _)| is_socket || has_port(name) && !name.contains(' '))
    else {
        // The entry is not shown, since some forks put a password in it.
        bail!("this is not a server; write host:port:weight, and then perhaps an alias");
    };
    let Ok(weight) = whole_number(weight, 1..=i32::MAX as u64) else {
        bail!("the weight is not allowed; use a whole number from 1, as in host:port:1");
    };
    Ok(Node { weight: weight as f64, alias: alias.map(str::to_owned), line: Some(line), ..Node::new(name) })
}
