//! Families: the groups of keys that have one pattern, such as `cart:*`.

mod pattern;

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use shardlab_core::measure::MeasureId;
use shardlab_core::placement::Holders;
use shardlab_core::text::key_text;
use shardlab_core::workload::Measure;

use self::pattern::Patterns;
use super::by_measure::{ByMeasure, with_implied_requests};
use super::cause::{Cause, Verdict};
use super::evidence::Evidence;
use super::side::{Role, holders_of};

/// The keys are summed in this many parts, whatever the count of threads, so that the answer is always the same.
const PARTS: usize = 16;
/// Further patterns of a part count as `*`. This bounds the memory.
const MOST_PATTERNS: usize = 4096;
const MOST_LISTED: usize = 10;
/// A family is heavy if its keys weigh this many times as much as the other keys do.
const HEAVY: f64 = 4.0;

/// A family is all the keys of one pattern, in which ids, numbers and tokens are folded to `*`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Family {
    /// The pattern, such as `cart:*`.
    pub pattern: String,
    /// How many keys have it.
    pub keys: u64,
    /// Its share of each measure.
    pub share: ByMeasure<f64>,
    /// Its part of the busiest node's excess, in each judged measure. The parts of all families add up to that excess.
    pub excess: ByMeasure<f64>,
}

/// Sums are those of one family in one measure.
#[derive(Clone, Copy, Default)]
struct Sums {
    amount: u64,
    /// Keys fall independently, so each adds the square of its amount to the variance of a node's load.
    squares: f64,
    heaviest: u64,
    on_busiest: u64,
    /// The amount with every copy counted.
    on_all_nodes: f64,
}

/// The keys, the requests and the bytes.
type SumsByMeasure = [Sums; 3];

impl Sums {
    #[inline]
    fn add(&mut self, other: Self) {
        self.amount += other.amount;
        self.squares += other.squares;
        self.heaviest = self.heaviest.max(other.heaviest);
        self.on_busiest += other.on_busiest;
        self.on_all_nodes += other.on_all_nodes;
    }
}

/// A column is one measure of the keys, and the verdict on its worst side.
struct Column<'a> {
    id: MeasureId,
    verdict: Option<&'a Verdict<'a>>,
}

struct Census<'a> {
    evidence: &'a Evidence<'a>,
    patterns: Patterns,
    columns: Vec<Column<'a>>,
    /// The holders of each key, where copies are judged.
    holders: Option<Holders>,
}

/// Returns the largest families, and gives each verdict the one that explains it. `verdicts` must have the worst first.
pub(super) fn find(evidence: &Evidence, verdicts: &mut [Verdict]) -> Vec<Family> {
    let keys = evidence.keys;
    if keys.is_empty() {
        return Vec::new();
    }
    let column = |id| Column { id, verdict: verdicts.iter().find(|verdict| verdict.measured.id == id) };
    let has_copies = verdicts.iter().any(|verdict| verdict.side.role == Role::Copies);
    let census = Census {
        evidence,
        patterns: Patterns::learn(&keys.listing()),
        columns: MeasureId::all_of_keys(keys).into_iter().map(column).collect(),
        holders: has_copies.then(|| holders_of(evidence, Role::Copies, 0..keys.len())),
    };
    let sums = census.sum_all();
    let mut totals = SumsByMeasure::default();
    sums.iter().for_each(|(_, own)| add_all(&mut totals, own));
    let mut families: Vec<Family> =
        sums.iter().map(|(pattern, own)| census.family(pattern, own, &totals)).collect();

    let mut blamed = Vec::new();
    for (place, column) in census.columns.iter().enumerate() {
        let explains =
            |&family: &usize| column.is_explained_by(&families[family], sums[family].1[place], totals[place]);
        let found = (0..families.len()).find(explains);
        blamed.extend(
            found.map(|family| (column.id, families[family].clone(), census.keys_of(&sums[family].0))),
        );
    }
    for (id, family, members) in blamed {
        if let Some(verdict) = verdicts.iter_mut().find(|verdict| verdict.measured.id == id) {
            verdict.heavy.family = Some((family, members));
        }
    }
    let largest_share = |family: &Family| family.share.iter().map(|(_, &share)| share).fold(0.0, f64::max);
    families.sort_by(|a, b| largest_share(b).total_cmp(&largest_share(a)));
    families.truncate(MOST_LISTED);
    families
}

fn add_all(sums: &mut SumsByMeasure, more: &SumsByMeasure) {
    sums.iter_mut().zip(more).for_each(|(sums, &more)| sums.add(more));
}

impl Column<'_> {
    /// A family explains more than its heaviest key if its other keys add more to the variance than that one does.
    fn is_explained_by(&self, family: &Family, own: Sums, total: Sums) -> bool {
        let Some(verdict) =
            self.verdict.filter(|verdict| verdict.cause == Cause::Workload && !verdict.is_even())
        else {
            return false;
        };
        let odds = |measure: Measure| family.share[measure] / (1.0 - family.share[measure]);
        let measure = verdict.measured.measure;
        family.share[Measure::Keys] < 1.0
            && odds(measure) >= HEAVY * odds(Measure::Keys)
            && own.squares > total.squares / 2.0
            && own.squares > 2.0 * (own.heaviest as f64).powi(2)
            && family.excess[measure] >= (verdict.max_mean - 1.0) / 3.0
    }
}

impl Census<'_> {
    /// Returns the sums of each pattern, in the order of the patterns.
    fn sum_all(&self) -> Vec<(Vec<u8>, SumsByMeasure)> {
        let count = self.evidence.keys.len();
        let sum_part = |part: usize| self.sum(part * count / PARTS..(part + 1) * count / PARTS);
        let parts: Vec<_> = (0..PARTS).into_par_iter().map(sum_part).collect();
        let mut all = std::collections::BTreeMap::new();
        for (pattern, sums) in parts.into_iter().flatten() {
            add_all(all.entry(pattern).or_default(), &sums);
        }
        all.into_iter().collect()
    }

    fn sum(&self, keys: Range<usize>) -> FxHashMap<Vec<u8>, SumsByMeasure> {
        let listing = self.evidence.keys.listing();
        let mut sums_by_pattern: FxHashMap<Vec<u8>, SumsByMeasure> = FxHashMap::default();
        let mut pattern = Vec::new();
        for key in keys {
            self.patterns.write(listing.key(key), &mut pattern);
            let sums = match sums_by_pattern.get_mut(&pattern) {
                Some(sums) => sums,
                None => {
                    let has_room = sums_by_pattern.len() < MOST_PATTERNS;
                    sums_by_pattern.entry(if has_room { pattern.clone() } else { b"*".to_vec() }).or_default()
                }
            };
            for (sums, column) in sums.iter_mut().zip(&self.columns) {
                sums.add(self.sums_of_key(key, column));
            }
        }
        sums_by_pattern
    }

    #[inline]
    fn sums_of_key(&self, key: usize, column: &Column) -> Sums {
        let amount = column.id.amount_of_key(self.evidence.keys, key);
        let nodes = match (&self.holders, column.verdict) {
            (Some(holders), Some(verdict)) if verdict.side.role == Role::Copies => holders.get(key),
            _ => std::slice::from_ref(&self.evidence.owners[key]),
        };
        let is_on_busiest = column.verdict.is_some_and(|verdict| nodes.contains(&(verdict.busiest as u32)));
        Sums {
            amount,
            squares: (amount as f64).powi(2),
            heaviest: amount,
            on_busiest: amount * u64::from(is_on_busiest),
            on_all_nodes: amount as f64 * nodes.len() as f64,
        }
    }

    fn family(&self, pattern: &[u8], own: &SumsByMeasure, totals: &SumsByMeasure) -> Family {
        let keys = self.evidence.keys;
        let (mut shares, mut excesses) = (Vec::new(), Vec::new());
        for ((column, own), total) in self.columns.iter().zip(own).zip(totals) {
            let measure = column.id.measure(keys);
            shares.push((measure, own.amount as f64 / total.amount.max(1) as f64));
            if let Some(verdict) = column.verdict {
                let fair = verdict.side.fair[verdict.busiest];
                let excess = (own.on_busiest as f64 / fair - own.on_all_nodes) / total.on_all_nodes.max(1.0);
                excesses.push((measure, excess));
            }
        }
        Family {
            pattern: key_text(pattern),
            keys: own[0].amount,
            share: with_implied_requests(shares, keys),
            excess: with_implied_requests(excesses, keys),
        }
    }

    fn keys_of(&self, wanted: &[u8]) -> Vec<usize> {
        let listing = self.evidence.keys.listing();
        let if_member = |pattern: &mut Vec<u8>, key: usize| {
            self.patterns.write(listing.key(key), pattern);
            (pattern == wanted).then_some(key)
        };
        (0..listing.len()).into_par_iter().map_init(Vec::new, if_member).flatten_iter().collect()
    }
}
