//! The cluster that a request is about.

use std::path::PathBuf;

use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::notice::Notices;
use shardlab_core::scheme::{Deployment, Replication, Spread};
use shardlab_core::spec::Spec;
use shardlab_core::trial::Trial;
use shardlab_import::Source;

use crate::probe::Probe;

/// A domain is what no two copies of a key may share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// The copies go to distinct nodes.
    Node,
    /// They go to distinct zones.
    Zone,
}

/// A subject names a cluster: by a scheme and its nodes, or by a real system's config.
#[derive(Clone, Debug)]
pub struct Subject {
    /// A spec. It takes the place of a config's own, or gives the options that a listing lacks.
    pub scheme: Option<String>,
    /// A count of nodes, or the path of a nodes file. Beside a listing, that adds racks, weights and nodes.
    pub nodes: Option<String>,
    /// Nodes in memory, in place of `nodes` and `config`.
    pub cluster: Option<Cluster>,
    /// The path of a config or a listing.
    pub config: Option<PathBuf>,
    /// Which pool, upstream, backend, cluster, hashring, topic or index of the config.
    pub pool: Option<String>,
    /// How many copies each key has, where the system has no rule of its own.
    pub replicas: Option<u8>,
    /// What those copies are spread over.
    pub replicas_by: Option<Domain>,
    /// This seeds generated node names and keys.
    pub seed: u64,
}

impl Default for Subject {
    fn default() -> Self {
        Self {
            scheme: None,
            nodes: None,
            cluster: None,
            config: None,
            pool: None,
            replicas: None,
            replicas_by: None,
            seed: 1,
        }
    }
}

impl Subject {
    /// Names `count` generated nodes under a scheme.
    pub fn generated(scheme: &str, count: usize) -> Self {
        Self { scheme: Some(scheme.to_owned()), nodes: Some(count.to_string()), ..Self::default() }
    }

    pub(super) fn trial(&self) -> Trial {
        Trial::new(self.seed, 0)
    }

    pub(super) fn has_nodes(&self) -> bool {
        self.config.is_some() || self.nodes.is_some() || self.cluster.is_some()
    }

    /// Whether the user has listed the nodes, and so has said all that there is of their racks.
    pub(super) fn lists_nodes(&self) -> bool {
        self.cluster.is_some() || self.nodes.is_some() && self.node_count().is_none()
    }

    pub(super) fn node_count(&self) -> Option<usize> {
        self.nodes.as_ref()?.parse::<f64>().ok().map(|count| count as usize)
    }

    pub(super) fn spec(&self) -> Result<Option<Spec>> {
        self.scheme.as_deref().map(str::parse).transpose().at("--scheme")
    }

    /// Reads the nodes and the scheme, and says what was assumed of a listing.
    pub(super) fn source(&self, notices: &mut Notices) -> Result<Source> {
        let source = self.source_using(None, notices)?;
        source.assumptions.iter().for_each(|assumptions| notices.note(assumptions));
        Ok(source)
    }

    /// `column` is one of a nodes file that the request itself uses, whatever the scheme does.
    pub(super) fn source_using(&self, column: Option<&str>, notices: &mut Notices) -> Result<Source> {
        let source = match (&self.cluster, &self.config, &self.nodes) {
            (Some(cluster), None, None) => Source::of_nodes(cluster.clone(), "the nodes".to_owned()),
            (None, Some(path), _) => {
                self.with_details(Source::from_config(path, "--pool", self.pool.as_deref(), None, notices)?)?
            }
            (None, None, Some(nodes)) => Source::from_nodes("--nodes", nodes, self.trial(), notices)?,
            _ => bail!("name the nodes in one way: by `nodes`, `cluster` or `config`"),
        };
        let mut source = source.under("--scheme", self.spec()?.as_ref(), notices)?;
        if let Some(scheme) = &source.scheme {
            source.warn_of_misfits(scheme, column, notices);
            source.cluster = scheme.with_own_names(source.cluster);
        }
        Ok(source)
    }

    /// Adds what the `nodes` beside a config say to the nodes of a listing.
    pub(super) fn with_details(&self, source: Source) -> Result<Source> {
        match self.nodes.as_ref().filter(|_| self.config.is_some()) {
            Some(path) => source.with_details(path, self.trial()),
            None => Ok(source),
        }
    }

    pub(super) fn mentions_copies(&self) -> bool {
        self.replicas.is_some() || self.replicas_by.is_some()
    }

    /// Returns the deployment with the copies that are asked for, or refuses a request that disagrees with its own.
    pub(super) fn with_copies(&self, deployment: Deployment) -> Result<Deployment> {
        let scheme = deployment.scheme().clone();
        let by_zone = self.replicas_by == Some(Domain::Zone);
        let has_zones = deployment.cluster().nodes().iter().any(|node| node.zone.is_some());
        if by_zone && !has_zones {
            bail!("--replicas-by zone needs zones; give a nodes file with a `zone` column");
        }
        if let Some(own) = scheme.properties().own_copies {
            if let Some(copies) = self.replicas.filter(|&copies| usize::from(copies) != own.count) {
                bail!(
                    "--replicas {copies} disagrees with `{scheme}`, whose `rf` is {}; leave the flag out, and set `rf` to change that",
                    own.count
                );
            }
            let own_by_zone = has_zones && own.spread != Spread::Nodes;
            if self.replicas_by.is_some() && by_zone != own_by_zone {
                let domains = if own_by_zone { "zones" } else { "nodes" };
                bail!(
                    "--replicas-by disagrees with `{scheme}`, which spreads its copies over {domains}; leave the flag out"
                );
            }
            return Ok(deployment);
        }
        match self.replicas {
            None if self.replicas_by.is_some() => {
                bail!("--replicas-by does nothing without --replicas; add that")
            }
            None | Some(1) => Ok(deployment),
            Some(copies) => deployment
                .with_replication(Replication { copies: copies.into(), by_zone })
                .at(format_args!("--replicas {copies} under `{scheme}`")),
        }
    }
}

/// Makes each change in turn.
pub(super) fn after_changes(
    mut deployment: Deployment,
    changes: &[String],
    probe: &Probe,
    notices: &mut Notices,
) -> Result<Deployment> {
    for (number, text) in (1..).zip(changes) {
        let next = text.parse().and_then(|change| probe.after(&deployment, &change));
        let is_repeated = changes.iter().filter(|other| *other == text).nth(1).is_some();
        let which = if is_repeated { format!(" (change {number})") } else { String::new() };
        let next = next.at(format_args!("--change {text}{which}"))?;
        note_failovers(deployment.cluster(), next.cluster(), notices);
        deployment = next;
    }
    if !changes.is_empty() && !deployment.has_copies() && has_gap_in_numbers(deployment.cluster()) {
        let (nodes, system) = match deployment.scheme().spec().kind.as_str() {
            "flink" => ("subtasks", "Flink"),
            "kafka" => ("partitions", "Kafka"),
            _ => ("nodes", "the real system"),
        };
        let note = format!(
            "the {nodes} keep their old names here, though {system} would number them from 0 in list order"
        );
        notices.note(note);
    }
    Ok(deployment)
}

pub(super) fn note_failovers(before: &Cluster, after: &Cluster, notices: &mut Notices) {
    for (old, new) in before.nodes().iter().zip(after.nodes()) {
        if old.standbys.contains(&new.name) {
            notices.note(format_args!("{} takes the place of {}", new.name, old.name));
        }
    }
}

fn has_gap_in_numbers(cluster: &Cluster) -> bool {
    let is_misplaced =
        |(place, node): (u32, &Node)| node.name.parse().is_ok_and(|number: u32| number != place);
    cluster.is_named_by_number() && cluster.numbered().any(is_misplaced)
}
