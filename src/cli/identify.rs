//! `shardlab identify`

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use clap::Args;

use super::inputs::Source;
use super::json;
use super::output::{self, Csv, Format, FormatFlag};
use super::progress::while_working;
use crate::cluster::Cluster;
use crate::diagnose::{Identification, and_list};
use crate::error::{Context, Result, bail};
use crate::input::key_owners::KeyOwners;
use crate::limits;
use crate::report::TextTable;
use crate::scheme::Scheme;
use crate::text::{counted, excerpt, grouped, percent};
use crate::trial::Trial;

/// Find the rule that puts some keys on the nodes where they really are
#[derive(Args)]
#[command(after_help = "Examples:
  shardlab identify --nodes servers.txt --observed where.csv
  shardlab identify --nodes 50 --observed partitions.csv --scheme kafka")]
pub(super) struct Identify {
    /// Rows of key,node, of which about 50 are enough; - is standard input
    #[arg(long, value_name = "FILE")]
    observed: PathBuf,
    /// A nodes file, in the client's order if that is known; or how many nodes, if they are numbered from 0
    #[arg(long, value_name = "COUNT|FILE", allow_negative_numbers = true)]
    nodes: String,
    /// The scheme, if that much is known, such as kafka; only its variations are tried; may be repeated
    #[arg(long = "scheme", value_name = "SPEC")]
    schemes: Vec<String>,
    #[command(flatten)]
    output: FormatFlag,
}

impl Identify {
    pub fn execute(self) -> Result<()> {
        let mut specs = Vec::new();
        for text in &self.schemes {
            specs.push(text.parse::<Scheme>().at("--scheme")?.spec().clone());
        }
        if specs.is_empty() {
            specs = Scheme::names().into_iter().map(str::parse).collect::<Result<_>>()?;
        }
        let mut cluster = self.cluster()?;
        let numbered = cluster.named_by_number();
        let table = self.read_observed([&cluster, &numbered]).in_file(&self.observed)?;
        // As in the other commands, a count of nodes gives them made-up addresses, or numbers where the system has those.
        if cluster.has_drawn_names() && table.nodes.iter().all(|node| node.name.parse::<u32>().is_ok()) {
            cluster = numbered;
        }
        let found = while_working("trying rules", || Identification::new(&specs, &cluster, &table))
            .in_file(&self.observed)?;
        match self.output.choose() {
            Format::Table => print(&found, &cluster),
            Format::Csv => print_csv(&found),
            Format::Json => json::print(&found),
        }
    }

    fn cluster(&self) -> Result<Cluster> {
        let cluster = Source::from_nodes("--nodes", &self.nodes, Trial::default())?.cluster;
        let (count, most) = (cluster.len(), limits::SEARCHED_NODES);
        if !(2..=most).contains(&count) {
            bail!(
                "--nodes: rules cannot be told apart on {}; give from 2 to {}",
                counted(count as u64, "node"),
                grouped(most as u64)
            );
        }
        Ok(cluster)
    }

    fn read_observed(&self, lists: [&Cluster; 2]) -> Result<KeyOwners> {
        let input: Box<dyn Read> = if self.observed.as_os_str() == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.observed)?)
        };
        KeyOwners::read(input, |name| {
            lists
                .iter()
                .flat_map(|list| list.nodes())
                .any(|node| node.name == name || node.other_name() == Some(name))
        })
    }
}

fn print(found: &Identification, cluster: &Cluster) -> Result<()> {
    let title = format!("{} on {}", counted(found.keys as u64, "key"), counted(cluster.len() as u64, "node"));
    output::answer(&title, std::slice::from_ref(&found.verdict))?;
    let Some(first) = found.candidates.first() else { return Ok(()) };
    // Beside the best, rules that fit less well would only distract. JSON and CSV have them.
    let best = found.candidates.iter().take_while(|candidate| candidate.agreed == first.agreed);
    let (mut rows, mut notes) = (Vec::new(), Vec::new());
    for (number, candidate) in (1..).zip(best) {
        rows.push(vec![
            number.to_string(),
            candidate.scheme.clone(),
            percent(candidate.agreement),
            candidate.chance(),
        ]);
        if let Some((difference, names)) = candidate.with.as_ref().zip(candidate.nodes.as_ref()) {
            notes.push(format!("Rule {number} needs {difference}: {}.", names.join(", ")));
        }
        if !candidate.same_as.is_empty() && number == 1 {
            let others = Vec::from_iter(candidate.same_as.iter().map(|scheme| format!("`{scheme}`")));
            notes.push(format!("On these nodes, rule {number} is the same as {}.", and_list(&others)));
        }
    }
    output::captioned(&TextTable::new(
        "The rules that fit best",
        &["rule", "scheme", "agreement", "chance"],
        2,
        rows,
    ))?;
    output::list("Worth knowing", &notes)?;
    if found.telling_keys.is_empty() {
        return Ok(());
    }
    let mut rows = Vec::new();
    for telling in &found.telling_keys {
        let numbered = Vec::from_iter((1..).zip(&telling.nodes));
        for (node, rules) in crate::group::by_key(numbered, |&(_, node)| node) {
            let rules = Vec::from_iter(rules.iter().map(|(number, _): &(u32, _)| number.to_string()));
            rows.push(vec![telling.key.clone(), excerpt(node), rules.join(", ")]);
        }
    }
    let caption = "To tell them apart, see where the client puts these keys, and add them to the file";
    output::captioned(&TextTable::new(caption, &["key", "goes to", "under rules"], 3, rows))
}

fn print_csv(found: &Identification) -> Result<()> {
    let mut csv = Csv::new(&["scheme", "with", "agreement", "p_value"])?;
    for candidate in &found.candidates {
        let (agreement, p_value) = (candidate.agreement.to_string(), format!("{:e}", candidate.p_value));
        csv.row(&[&candidate.scheme, candidate.with.as_deref().unwrap_or_default(), &agreement, &p_value])?;
    }
    csv.finish()
}
