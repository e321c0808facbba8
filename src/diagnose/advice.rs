//! The fewest virtual nodes that meet a target, and the other schemes that would.

use super::forecast::{DRAWS_PER_TASK, Forecast, Profile, Shares};
use super::{Difference, Layout, Sample};
use crate::cluster::{Change, Cluster, Transition};
use crate::error::Result;
use crate::hash::Tag;
use crate::limits;
use crate::placement::{Arcs, Shape};
use crate::scheme::{MovementLaw, Scheme, ShareLaw, TEXTBOOK, points_for};
use crate::theory::balance::hottest_key_floor;
use crate::trial::Trial;
use crate::workload::Measure;

/// From this confidence the closed form for a ring is within 1%.
const CLOSED_FORM_FROM: f64 = 0.9;

#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub max_mean: f64,
    pub confidence: f64,
}

pub(crate) struct Advice {
    /// `None` if no count is enough.
    pub vnodes: Option<u64>,
    /// Those that meet the goal, the ring first.
    pub options: Vec<Choice>,
    /// The bound that the heaviest key or tag sets, and in which measure.
    pub floor: Option<(Measure, f64)>,
    /// The max/mean of a perfectly even layout, at the goal's confidence.
    pub even_layout: f64,
    /// How many clusters were simulated for each figure; 0 if a closed form gave them.
    pub draws: u64,
}

pub(crate) struct Choice {
    pub scheme: String,
    /// At the goal's confidence, in the worst measure.
    pub max_mean: f64,
    pub bytes: usize,
    /// The mean share of keys that each of [`Advice::CHANGES`] moves, where the scheme can make it.
    pub moved: [Option<f64>; 2],
}

impl Advice {
    pub const CHANGES: [&str; 2] = ["add:1", "remove:middle"];

    /// `tag` says which keys stay together.
    pub fn new(
        cluster: &Cluster,
        tag: Tag,
        sample: Option<&Sample>,
        goal: Goal,
        trial: Trial,
    ) -> Result<Self> {
        let cluster = &cluster.without_slot_map();
        let fair = cluster.fair_shares();
        let draws =
            (2_000_000 / cluster.len() as u64).min(20_000).max((20.0 / (1.0 - goal.confidence)) as u64);
        let draws = if sample.is_none() && goal.confidence >= CLOSED_FORM_FROM {
            0
        } else {
            draws.next_multiple_of(DRAWS_PER_TASK)
        };
        let profiles = sample.map_or_else(|| vec![Profile::SPACE], |sample| Profile::all(sample, tag));
        let largest = fair.iter().copied().fold(0.0, f64::max);
        let floors = profiles
            .iter()
            .filter_map(|each| Some((each.measure, hottest_key_floor(*each.heaviest.first()?, largest))));
        let floor = floors.max_by(|a, b| a.1.total_cmp(&b.1));
        let oracle = Forecast { fair: &fair, profiles, confidence: goal.confidence, draws, seed: trial.seed };

        let points = |vnodes| Vec::from_iter(cluster.nodes().iter().map(|node| points_for(node, vnodes)));
        let even_layout = oracle.max_mean(&Shares::Fixed(fair.clone()));
        let weight: f64 = cluster.live().map(|(_, node)| node.weight).sum();
        let most =
            ((limits::POINTS - cluster.len() as u64) as f64 / weight).min(limits::POINTS as f64) as u64;
        let on_ring = |vnodes| oracle.max_mean(&Shares::Points(points(vnodes)));
        let vnodes = (even_layout <= goal.max_mean)
            .then(|| fewest(most, |vnodes| on_ring(vnodes) <= goal.max_mean))
            .flatten();

        let mut options = Vec::new();
        if let Some(vnodes) = vnodes {
            let scheme: Scheme = format!("ring:vnodes={vnodes}").parse()?;
            let moved = Self::CHANGES.map(|change| Some(transition(cluster, change, trial)?.ideal));
            let bytes = Arcs::bytes_for(points(vnodes).iter().sum::<u64>() as usize);
            options.push(Choice { scheme: scheme.to_string(), max_mean: on_ring(vnodes), bytes, moved });
        }
        for kind in TEXTBOOK.iter().filter(|_| even_layout <= goal.max_mean) {
            let Some((layout, shares)) = steady_layout(kind.name.parse()?, cluster) else { continue };
            let max_mean = if shares == fair { even_layout } else { oracle.max_mean(&Shares::Fixed(shares)) };
            if max_mean <= goal.max_mean {
                let moved = Self::CHANGES.map(|change| moved(&layout, change, trial));
                options.push(Choice {
                    scheme: layout.scheme.to_string(),
                    max_mean,
                    bytes: layout.placement.bytes(),
                    moved,
                });
            }
        }
        Ok(Self { vnodes, options, floor, even_layout, draws })
    }
}

/// The least count up to `most` that is enough, given that more never hurt.
fn fewest(most: u64, is_enough: impl Fn(u64) -> bool) -> Option<u64> {
    let doublings = std::iter::successors(Some(1), |&count| (count < most).then(|| (count * 4).min(most)));
    let mut high = doublings.filter(|&count| count <= most).find(|&count| is_enough(count))?;
    let mut low = high / 4;
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if is_enough(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}

/// The layout and its shares, if they do not depend on the luck of the names.
fn steady_layout(scheme: Scheme, cluster: &Cluster) -> Option<(Layout, Vec<f64>)> {
    let is_fair = match scheme.algorithm().model(cluster)? {
        ShareLaw::Points(_) => return None,
        model => model == ShareLaw::Fair,
    };
    let layout = Layout::new(scheme, cluster.clone()).ok()?;
    let shares =
        if is_fair { cluster.fair_shares() } else { layout.space()?.shares()[..cluster.len()].to_vec() };
    Some((layout, shares))
}

fn transition<'a>(cluster: &'a Cluster, change: &str, trial: Trial) -> Option<Transition<'a>> {
    Transition::new(cluster, change.parse::<Change>().ok()?.fixed_step(cluster).ok()??, trial).ok()
}

/// From theory where the scheme moves the ideal; else measured.
fn moved(layout: &Layout, change: &str, trial: Trial) -> Option<f64> {
    let (transition, after) =
        (transition(&layout.cluster, change, trial)?, layout.after(&change.parse().ok()?, None, trial).ok()?);
    if matches!(
        layout.scheme.algorithm().motion(&transition),
        Some(MovementLaw::Ideal | MovementLaw::Contest)
    ) {
        return Some(transition.ideal);
    }
    let by_space = matches!(layout.placement.shape(), Shape::Table(_))
        .then(|| Difference::given(layout, &after, None).movements.pop());
    let by_keys = || {
        Difference::new(layout, &after, Some(&Sample::new(&"uniform".parse().ok()?, trial).ok()?))
            .ok()?
            .movements
            .pop()
    };
    Some(by_space.flatten().or_else(by_keys)?.movement.moved)
}
