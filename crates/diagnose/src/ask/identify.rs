//! `identify`: the rule that put some keys where they are.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use shardlab_core::cluster::Node;
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::input::key_owners::KeyOwners;
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Scheme;
use shardlab_core::text::{counted, grouped};
use shardlab_core::trial::Trial;
use shardlab_core::{input, limits};
use shardlab_import::Source;

use super::Answer;
use crate::identify::Identification;

/// Asks for the rule that puts some keys on the nodes where they really are.
///
/// ```no_run
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::Identify;
///
/// let request = Identify { observed: "where.csv".into(), nodes: "servers.txt".into(), ..Default::default() };
/// println!("{}", request.answer()?.body.verdict());
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Identify {
    /// A file with rows of `key,node`. `-` is standard input.
    pub observed: PathBuf,
    /// The path of a nodes file, or a count of nodes that are numbered from 0.
    pub nodes: String,
    /// The specs whose variations are tried. With none, every scheme is.
    pub schemes: Vec<String>,
    /// It is told the share of the rules that has been tried.
    pub on_progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

/// This is what an [`Identify`] finds.
#[derive(Serialize)]
pub struct Identified {
    #[serde(flatten)]
    pub(crate) found: Identification,
    /// How many nodes there are.
    #[serde(skip)]
    pub nodes: usize,
}

impl Identified {
    /// Says which rule fits, and how sure that is.
    pub fn verdict(&self) -> &str {
        &self.found.verdict
    }
}

impl Identify {
    /// Reads the inputs, and tries the rules.
    pub fn answer(&self) -> Result<Answer<Identified>> {
        let mut specs = Vec::new();
        for text in &self.schemes {
            specs.push(text.parse::<Scheme>().at("--scheme")?.spec().clone());
        }
        if specs.is_empty() {
            specs = Scheme::names().into_iter().map(str::parse).collect::<Result<_>>()?;
        }
        let mut notices = Notices::default();
        let mut cluster = Source::from_nodes("--nodes", &self.nodes, Trial::default(), &mut notices)?.cluster;
        let nodes = cluster.len();
        if !(2..=limits::SEARCHED_NODES).contains(&nodes) {
            let most = grouped(limits::SEARCHED_NODES as u64);
            bail!(
                "--nodes: rules cannot be told apart on {}; give from 2 to {most}",
                counted(nodes as u64, "node")
            );
        }
        let numbered = cluster.named_by_number();
        let is_a_node = |name: &str| {
            let has_name = |node: &Node| node.name == name || node.other_name() == Some(name);
            cluster.nodes().iter().chain(numbered.nodes()).any(has_name)
        };
        let table = input::open(&self.observed)
            .and_then(|file| KeyOwners::read(file, is_a_node))
            .in_file(&self.observed)?;
        // As in the other commands, a count of nodes gives them made-up addresses, or numbers where the system has those.
        if cluster.has_drawn_names() && table.nodes.iter().all(|node| node.name.parse::<u32>().is_ok()) {
            cluster = numbered;
        }
        let on_progress = |done| self.on_progress.iter().for_each(|show| show(done));
        let found = Identification::new(&specs, &cluster, &table, &on_progress).in_file(&self.observed)?;
        Ok(Answer::new(Identified { found, nodes }, notices, None))
    }
}
