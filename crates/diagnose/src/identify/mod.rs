//! Finds the rule that puts some keys where they really are.

mod chance;
mod made_up_keys;
mod node_lists;
mod shortlist;
mod wording;

use std::collections::HashMap;

use rayon::prelude::*;
use serde::Serialize;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Result, bail, error};
use shardlab_core::input::key_owners::{KeyOwners, NamedNode};
use shardlab_core::spec::Spec;
use shardlab_core::text::{excerpt, key_text};
use xxhash_rust::xxh3::xxh3_64;

use super::search::{KnownOwners, MOST_SEARCHED_KEYS};
use chance::RuleCounts;
use shortlist::Rule;

/// An agreement is beyond chance if it is rarer than this, with all the tries allowed for.
const SIGNIFICANCE: f64 = 0.001;
/// A rule that agrees on a smaller share of the keys is only related to the real one.
const LEAST_AGREEMENT: f64 = 0.85;
const MOST_CHECKED: usize = 400;
const MOST_CANDIDATES: usize = 8;
const MOST_DISAGREEING_KEYS: usize = 5;

/// An identification is the rules that agree best with the keys. It serialises as the JSON of `identify`.
#[derive(Serialize)]
pub struct Identification {
    pub keys: usize,
    /// It leaves out the orders of the nodes that were worked out from the keys.
    pub rules_tried: u64,
    /// Whether the first candidate agrees on nearly all the keys, and on more than chance allows.
    pub matched: bool,
    pub verdict: String,
    /// The best come first. Each is beyond chance, or else agrees on every key.
    pub candidates: Vec<Candidate>,
    /// Some of the keys on which the first candidate disagrees with the file.
    pub disagreeing_keys: Vec<String>,
    /// Further keys whose owners tell apart the candidates that agree equally well.
    pub telling_keys: Vec<TellingKey>,
}

#[derive(Serialize)]
pub struct Candidate {
    pub scheme: String,
    /// How the rule's list of nodes differs from the given one, if it does.
    pub with: Option<String>,
    /// That list's names, in its order.
    pub nodes: Option<Vec<String>>,
    pub agreed: usize,
    pub agreement: f64,
    pub p_value: f64,
    /// The schemes of other kinds that place keys in the same way on these nodes.
    pub same_as: Vec<String>,
}

#[derive(Serialize)]
pub struct TellingKey {
    pub key: String,
    /// The key's node under each of the first candidates.
    pub nodes: Vec<String>,
}

/// A rule that has been checked on all the keys.
struct Checked {
    rule: Rule,
    p_value: f64,
    /// The owner of each made-up key.
    fingerprint: Vec<u32>,
    same_as: Vec<Rule>,
}

impl Identification {
    /// Tries the usual variations of each of the `specs`. An error is about a line of the table.
    pub fn new(
        specs: &[Spec],
        cluster: &Cluster,
        table: &KeyOwners,
        on_progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Self> {
        let known = known_owners(cluster, table)?;
        let searched = known.keys.len().min(MOST_SEARCHED_KEYS);
        let sample =
            KnownOwners { keys: known.keys[..searched].to_vec(), owners: known.owners[..searched].to_vec() };
        let (mut rules, counts) = shortlist::find(specs, cluster, &sample, on_progress);
        rules.truncate(MOST_CHECKED);

        let made_up_keys = made_up_keys::all();
        let made_up: Vec<_> = made_up_keys.iter().map(String::as_bytes).collect();
        let checked =
            rules.into_par_iter().filter_map(|rule| Checked::new(rule, cluster, &known, &made_up, counts));
        let mut best = distinct(checked.collect());
        // Beside a rule that is beyond chance, one that is not would only mislead.
        if let Some(first) = best.iter().position(|each| each.p_value < SIGNIFICANCE) {
            let agreed = best[first].rule.agreed;
            best.retain(|each| each.p_value < SIGNIFICANCE || each.rule.agreed >= agreed);
        }
        let equally_good = best.iter().take_while(|each| each.rule.agreed == best[0].rule.agreed).count();
        best.truncate(MOST_CANDIDATES);

        let rivals: Vec<_> = best.iter().take(equally_good).map(|each| &each.fingerprint[..]).collect();
        let telling_key = |key: usize| TellingKey {
            key: made_up_keys[key].clone(),
            nodes: rivals.iter().map(|owners| cluster.nodes()[owners[key] as usize].name.clone()).collect(),
        };
        let candidates: Vec<_> = best.iter().map(|each| each.candidate(known.keys.len())).collect();
        let mut identification = Self {
            keys: known.keys.len(),
            rules_tried: counts.listed + counts.of_points,
            matched: candidates
                .first()
                .is_some_and(|first| first.p_value < SIGNIFICANCE && first.agreement >= LEAST_AGREEMENT),
            verdict: String::new(),
            disagreeing_keys: best.first().map_or(Vec::new(), |first| first.disagreeing_keys(&known)),
            telling_keys: made_up_keys::telling_apart(&rivals).into_iter().map(telling_key).collect(),
            candidates,
        };
        identification.verdict = wording::verdict(&identification, equally_good);
        if !identification.matched && identification.candidates.iter().all(|each| each.agreement < 1.0) {
            identification.telling_keys.clear();
        }
        Ok(identification)
    }
}

/// Returns the rows in an order that follows from the keys alone, so that the first are a fair sample.
fn known_owners<'a>(cluster: &Cluster, table: &'a KeyOwners) -> Result<KnownOwners<'a>> {
    if table.owners.is_empty() {
        bail!("there are no keys; give rows of `key,node`");
    }
    let aliases = cluster.numbered().filter_map(|(index, node)| Some((node.other_name()?, index)));
    let by_name: HashMap<&str, u32> =
        aliases.chain(cluster.numbered().map(|(index, node)| (&*node.name, index))).collect();
    let mut indices = Vec::new();
    for NamedNode { name, first_line } in &table.nodes {
        let Some(&index) = by_name.get(name.as_str()) else {
            let name = excerpt(name);
            let example = excerpt(&cluster.nodes()[0].name);
            return Err(error!(
                "`{name}` is none of the nodes; add it to them, or write it as they do, like `{example}`"
            )
            .at_line(*first_line));
        };
        indices.push(index);
    }
    // A space beside every key is the table's padding.
    let is_padded = table.owners.keys().all(|key| key.trim_ascii().len() < key.len());
    let unpadded = |key: &'a [u8]| if is_padded { key.trim_ascii() } else { key };
    let mut rows: Vec<_> =
        table.owners.iter().map(|(key, &node)| (unpadded(key), indices[node as usize])).collect();
    rows.sort_by_cached_key(|&(key, _)| (xxh3_64(key), key));
    let (keys, owners) = rows.into_iter().unzip();
    Ok(KnownOwners { keys, owners })
}

impl Checked {
    fn new(
        rule: Rule,
        cluster: &Cluster,
        known: &KnownOwners,
        made_up: &[&[u8]],
        counts: RuleCounts,
    ) -> Option<Self> {
        let mut owners = rule.owners(&[&known.keys[..], made_up].concat())?;
        let fingerprint = owners.split_off(known.keys.len());
        let agreed = known.agreement_with(&owners);
        let ln_p_value =
            chance::ln_chance(&rule.scheme, cluster, &owners, known) + counts.ln_factor(rule.family);
        let p_value = ln_p_value.exp().min(1.0);
        let is_worth_showing = p_value < SIGNIFICANCE || agreed == known.keys.len();
        is_worth_showing.then(|| Self {
            rule: Rule { agreed, ..rule },
            p_value,
            fingerprint,
            same_as: Vec::new(),
        })
    }

    fn disagreeing_keys(&self, known: &KnownOwners) -> Vec<String> {
        let owners = self.rule.owners(&known.keys).unwrap_or_default();
        let rows = (0..owners.len()).filter(|&row| owners[row] != known.owners[row]);
        rows.take(MOST_DISAGREEING_KEYS).map(|row| key_text(known.keys[row])).collect()
    }

    fn candidate(&self, keys: usize) -> Candidate {
        let Rule { scheme, list, agreed, .. } = &self.rule;
        Candidate {
            scheme: scheme.to_string(),
            with: list.description(),
            nodes: list
                .difference
                .map(|_| list.cluster.nodes().iter().map(|node| node.name.clone()).collect()),
            agreed: *agreed,
            agreement: *agreed as f64 / keys as f64,
            p_value: self.p_value,
            same_as: self.same_as.iter().map(|rule| rule.scheme.to_string()).collect(),
        }
    }
}

/// Returns the best first, with the rules that place keys alike as one.
fn distinct(mut checked: Vec<Checked>) -> Vec<Checked> {
    checked.sort_by_cached_key(|each| each.rule.rank());
    let mut distinct: Vec<Checked> = Vec::new();
    for each in checked {
        let Some(first) = distinct.iter_mut().find(|first| first.fingerprint == each.fingerprint) else {
            distinct.push(each);
            continue;
        };
        let is_of_its_kind = |other: &Rule| other.scheme.spec().kind == each.rule.scheme.spec().kind;
        if each.rule.agreed == first.rule.agreed {
            first.p_value = first.p_value.min(each.p_value);
            let has_same_nodes = each.rule.list.cluster == first.rule.list.cluster;
            if has_same_nodes && !is_of_its_kind(&first.rule) && !first.same_as.iter().any(is_of_its_kind) {
                first.same_as.push(each.rule);
            }
        }
    }
    distinct
}
