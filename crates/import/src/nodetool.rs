//! The output of Cassandra's `nodetool ring`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use shardlab_core::cluster::{Cluster, Holdings, Node, Token, parse_token};
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::text::{counted, excerpt};

use super::config::{Config, Input, Listing, Reader};

pub(super) const READER: Reader = Reader {
    what: "the output of `nodetool ring`",
    recognises: |text| text.lines().any(|line| is_header(line) || TokenRow::parse(line).is_some()),
    has_pools: false,
    read,
};

const STATES: [&str; 4] = ["Normal", "Joining", "Leaving", "Moving"];

fn is_header(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    matches!(words[..], ["Address", "Rack", "Status", "State", .., "Token"])
}

/// A token row is one line of the ring.
pub(super) struct TokenRow<'a> {
    pub address: &'a str,
    pub rack: String,
    pub is_up: bool,
    pub state: &'a str,
    pub load: String,
    pub owns: &'a str,
    token: &'a str,
}

impl<'a> TokenRow<'a> {
    /// The row is read from the right, since a long rack's name runs into the status.
    pub fn parse(line: &'a str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let state_at = words.iter().rposition(|word| STATES.contains(word))?;
        let ([address, rack_and_status @ ..], [state, load @ .., owns, token]) = words.split_at(state_at)
        else {
            return None;
        };
        if load.is_empty() {
            return None;
        }
        let rack_and_status = rack_and_status.join(" ");
        let status = ["Up", "Down", "?"].into_iter().find(|status| rack_and_status.ends_with(status))?;
        let rack = rack_and_status.strip_suffix(status)?.trim().to_owned();
        Some(Self { address, rack, is_up: status != "Down", state, load: load.join(" "), owns, token })
    }
}

/// A ring is what has been read so far.
#[derive(Default)]
struct Ring {
    nodes: Vec<(Node, Vec<Token>)>,
    index_by_address: HashMap<String, usize>,
    datacenter: Option<Arc<str>>,
    /// Each data centre starts with its last token, on a line of its own. It is kept here until its row comes.
    awaited_token: Option<(Token, usize)>,
    changing_nodes: u64,
    /// The `Load` and `Owns` of each node, which all its rows repeat.
    figures: Vec<(String, String)>,
}

/// This is how many copies the ownership in a ring adds up to.
enum Replication {
    InEachDatacenter(u32),
    InAll(u32),
}

fn read(input: &Input) -> Result<Config> {
    let mut ring = Ring::default();
    for (line, text) in (1..).zip(input.text.lines()) {
        if let Some(name) = text.trim().strip_prefix("Datacenter:") {
            ring.check_complete()?;
            ring.datacenter = Some(name.trim().into());
        } else {
            ring.read_line(text.trim(), line).at_line(line)?;
        }
    }
    ring.check_complete()?;
    if ring.nodes.is_empty() {
        bail!("the ring lists no token; save the output of `nodetool ring` again, unedited");
    }
    let mut warnings = Vec::new();
    let (spec, assumed): (String, &[&str]) = match ring.replication(input.text, &mut warnings) {
        Some(Replication::InEachDatacenter(rf)) => (format!("cassandra:rf={rf}"), &["strategy"]),
        Some(Replication::InAll(rf)) => (format!("cassandra:rf={rf},strategy=simple"), &[]),
        None => ("cassandra".to_owned(), &["rf", "strategy"]),
    };
    if ring.changing_nodes > 0 {
        warnings.push(format!(
            "the ring has {} joining, leaving or moving, and is taken as it was before that. A joining node has weight 0; \
             to see it joined, give it weight 1",
            counted(ring.changing_nodes, "node")
        ));
    }
    let nodes = ring
        .nodes
        .into_iter()
        .map(|(node, tokens)| node.with_holdings(Holdings { tokens, ..Holdings::default() }));
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort_by(|a, b| (&a.datacenter, a.name.len(), &a.name).cmp(&(&b.datacenter, b.name.len(), &b.name)));
    let listing = Listing { pool: None, held: &[], assumed };
    Ok(Config {
        balance_factor: None,
        alerts: Vec::new(),
        proxy: None,
        scheme: spec.parse()?,
        cluster: Cluster::new(nodes)?,
        warnings,
        listing: Some(listing),
    })
}

impl Ring {
    fn read_line(&mut self, text: &str, line: usize) -> Result<()> {
        if let Some(row) = TokenRow::parse(text) {
            return self.add(&row, line);
        }
        if let Ok(token) = parse_token(text) {
            self.awaited_token = Some((token, line));
            return Ok(());
        }
        // Notes and a pasted prompt hold no tokens, but a row that was cut or wrapped must not be passed over.
        let mut words = text.split_whitespace();
        if words.any(|word| STATES.contains(&word) || word.len() > 15 && parse_token(word).is_ok()) {
            bail!("this row of the ring is not whole; save the output of `nodetool ring` again, unedited");
        }
        Ok(())
    }

    fn add(&mut self, row: &TokenRow, line: usize) -> Result<()> {
        let token = parse_token(row.token)?;
        self.awaited_token.take_if(|(awaited, _)| *awaited == token);
        let index = *self.index_by_address.entry(row.address.to_owned()).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            self.changing_nodes += u64::from(row.state != "Normal");
            let node = Node {
                weight: if row.state == "Joining" { 0.0 } else { 1.0 },
                up: row.is_up,
                zone: Some(row.rack.clone()),
                datacenter: self.datacenter.clone(),
                line: Some(line),
                ..Node::new(row.address)
            };
            self.nodes.push((node, Vec::new()));
            self.figures.push((row.load.clone(), row.owns.to_owned()));
        }
        let (load, owns) = &self.figures[index];
        if *load != row.load || owns != row.owns {
            bail!(
                "`{}` has another load above, so it stands for several nodes; give each an address of its own",
                excerpt(row.address)
            );
        }
        let (node, tokens) = &mut self.nodes[index];
        if node.zone.as_ref() != Some(&row.rack) || node.datacenter != self.datacenter {
            bail!(
                "`{}` is in another rack or data centre above; if nodes share an address, run `nodetool -pp ring`",
                excerpt(row.address)
            );
        }
        tokens.push(token);
        Ok(())
    }

    /// The effective ownership counts every copy, so it adds up to 100% for each.
    fn replication(&self, text: &str, warnings: &mut Vec<String>) -> Option<Replication> {
        let mut sums: BTreeMap<Option<&str>, f64> = BTreeMap::new();
        for ((node, _), (_, owns)) in
            self.nodes.iter().zip(&self.figures).filter(|((node, _), _)| node.weight > 0.0)
        {
            let percent: f64 = owns.strip_suffix('%')?.replace(',', ".").parse().ok()?;
            *sums.entry(node.datacenter.as_deref()).or_default() += percent / 100.0;
        }
        let rounding = 0.001 + 0.00005 * self.nodes.len() as f64;
        let whole =
            |sum: f64| ((sum - sum.round()).abs() <= rounding && sum > 0.5).then_some(sum.round() as u32);
        let factors: Option<BTreeSet<u32>> =
            sums.values().filter(|&&sum| sum > 0.0).map(|&sum| whole(sum)).collect();
        let total = whole(sums.values().sum())?;
        // Without a keyspace, old versions give the shares of the first copies, and say so.
        if total == 1 && text.contains("Note:") {
            return None;
        }
        match factors.map(Vec::from_iter).as_deref() {
            None => Some(Replication::InAll(total)),
            Some(&[rf]) if total as usize == rf as usize * sums.len() => {
                Some(Replication::InEachDatacenter(rf))
            }
            Some(_) => {
                warnings.push(
                    "`Owns` shows another count of copies in each data centre, which is not modelled"
                        .to_owned(),
                );
                None
            }
        }
    }

    fn check_complete(&self) -> Result<()> {
        match self.awaited_token {
            Some((token, line)) => {
                let cause = error!(
                    "the ring should end with token {token}, so it was cut short; save all of it again"
                );
                Err(cause.at_line(line))
            }
            None => Ok(()),
        }
    }
}
