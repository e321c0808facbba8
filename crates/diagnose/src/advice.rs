//! The fewest virtual nodes that meet a target, and the other schemes that would.

use serde::Serialize;
use shardlab_core::cluster::{Change, Cluster, Transition};
use shardlab_core::error::Result;
use shardlab_core::hash::Tag;
use shardlab_core::limits;
use shardlab_core::measure::{HashedKeys, KeyGroups, KeyProfile, PlacedKeys};
use shardlab_core::placement::{Arcs, Shape};
use shardlab_core::scheme::{Changed, Deployment, MovementLaw, Scheme, ShareLaw, TEXTBOOK, points_for};
use shardlab_core::theory::floor::hottest_key_floor;
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Measure, TrialKeys, Workload};

use super::copy_rings::CopyRings;
use super::forecast::{DRAWS_PER_TASK, Forecast, KeySimulator, SpaceShares};
use super::movement::movement_to;
use super::own_system;

/// From this confidence on, the closed form for a ring is within 1%.
const CLOSED_FORM_FROM: f64 = 0.9;

/// A goal is a max/mean, and the share of clusters that must stay within it.
#[derive(Clone, Copy)]
pub struct Goal {
    pub max_mean: f64,
    pub confidence: f64,
}

/// Advice is what would meet a goal, on a cluster whose layout is yet to be drawn.
pub struct Advice {
    /// The fewest virtual nodes that do. It is `None` if no count is enough.
    pub vnodes: Option<u64>,
    /// What the user's own system does today, and what it can set to meet the goal, as sentences.
    pub own_system: Vec<String>,
    /// The schemes that meet the goal, the ring first.
    pub options: Vec<Choice>,
    pub floor: Option<Floor>,
    /// The max/mean of a perfectly even layout, at the goal's confidence.
    pub even_layout: f64,
    /// How many copies of each key there are, in each data centre.
    pub copies: usize,
    /// With copies, the max/mean that unequal racks or weights give a ring of very many points.
    pub least_on_a_ring: Option<f64>,
    /// How many clusters were simulated for each figure. It is 0 if a closed form gave them.
    pub draws: u64,
}

/// A floor is the max/mean that the heaviest key or tag sets, whatever the layout.
#[derive(Clone, Copy)]
pub struct Floor {
    pub measure: Measure,
    pub max_mean: f64,
}

/// A choice is one scheme that meets the goal, and what it costs.
#[derive(Serialize)]
pub struct Choice {
    pub scheme: String,
    /// The max/mean in the worst measure. It is exact where the nodes' names play no part, and
    /// otherwise holds at the goal's confidence.
    pub max_mean: f64,
    pub memory_bytes: usize,
    /// The mean share of the keys that [`Advice::ADD`] moves, where the scheme can make that change.
    pub moved_add: Option<f64>,
    /// The same for [`Advice::REMOVE`].
    pub moved_remove: Option<f64>,
    /// Whether it parts keys that the user's own scheme keeps together under a hash tag.
    pub splits_tags: bool,
}

impl Advice {
    pub const ADD: &str = "add:1";
    pub const REMOVE: &str = "remove:middle";

    /// Gives advice for keys that have copies by the rule of `deployment`. If `is_own`, that is the user's system.
    pub fn with_copies(deployment: &Deployment, is_own: bool, keys: &TrialKeys, goal: Goal) -> Result<Self> {
        if !keys.is_empty() {
            deployment.placement().check_places_keys()?;
        }
        let bare = &deployment.cluster().without_holdings();
        let rings = CopyRings::new(deployment, draws_for(bare, goal), keys.trial().seed)?;
        let question = Question { cluster: bare, fair: rings.fair.clone(), keys, goal, rings: Some(&rings) };
        let outlook = question.outlook(&KeyGroups::new(keys, Tag::None));
        let least_on_a_ring = outlook.forecast.max_mean(&SpaceShares::Fixed(rings.shares_in_the_limit()));

        let mut options: Vec<_> = question.ring_choice(&outlook)?.into_iter().collect();
        if least_on_a_ring <= goal.max_mean {
            // Its order of the nodes is that of a ring of very many points.
            let rendezvous = Deployment::new("rendezvous".parse()?, bare.clone())?;
            options.push(question.minimal_choice(
                rendezvous.scheme(),
                rendezvous.placement().bytes(),
                least_on_a_ring,
            ));
        }
        let own_system = if is_own {
            own_system::advise(deployment, keys, goal.max_mean, outlook.vnodes)
        } else {
            Vec::new()
        };
        let Outlook { vnodes, floor, even_layout, ref forecast } = outlook;
        let copies = rings.copies;
        let least_on_a_ring = Some(least_on_a_ring);
        Ok(Self {
            vnodes,
            own_system,
            options,
            floor,
            even_layout,
            copies,
            least_on_a_ring,
            draws: forecast.draws,
        })
    }

    /// `keys` must be in memory. `own` is the user's present scheme, whose hash tags are kept together.
    pub fn new(cluster: &Cluster, own: Option<&Scheme>, keys: &TrialKeys, goal: Goal) -> Result<Self> {
        let bare = &cluster.without_holdings();
        let question = Question { cluster: bare, fair: bare.fair_shares(), keys, goal, rings: None };
        let own_groups = KeyGroups::new(keys, own.map_or(Tag::None, |scheme| scheme.key_hash().tag()));
        let with_own_tags = question.outlook(&own_groups);
        // A textbook scheme hashes whole keys, so where tags matter it needs an outlook of its own.
        let whole_keys =
            own_groups.has_shared_tags().then(|| question.outlook(&KeyGroups::new(keys, Tag::None)));
        let textbook = whole_keys.as_ref().unwrap_or(&with_own_tags);

        let mut options: Vec<_> = question.ring_choice(textbook)?.into_iter().collect();
        for kind in TEXTBOOK {
            options.extend(question.fixed_choice(kind.name.parse()?, textbook));
        }
        for choice in &mut options {
            let tag = choice.scheme.parse::<Scheme>()?.key_hash().tag();
            choice.splits_tags =
                own_groups.has_shared_tags() && own.is_some_and(|own| own.key_hash().tag() != tag);
        }
        let mut own_system = Vec::new();
        if let Some(scheme) = own {
            let deployment = Deployment::new(scheme.clone(), cluster.clone());
            own_system = deployment.map_or_else(
                |_| Vec::new(),
                |own| own_system::advise(&own, keys, goal.max_mean, with_own_tags.vnodes),
            );
        }
        let Outlook { vnodes, floor, even_layout, ref forecast } = with_own_tags;
        Ok(Self {
            vnodes,
            own_system,
            options,
            floor,
            even_layout,
            copies: 1,
            least_on_a_ring: None,
            draws: forecast.draws,
        })
    }
}

/// The question of which schemes meet a goal on one cluster.
struct Question<'a> {
    cluster: &'a Cluster,
    fair: Vec<f64>,
    keys: &'a TrialKeys,
    goal: Goal,
    /// It is set if keys have copies.
    rings: Option<&'a CopyRings>,
}

/// An outlook is what any layout can do with the keys, when they are grouped by one rule for tags.
struct Outlook<'a> {
    forecast: Forecast<'a>,
    floor: Option<Floor>,
    even_layout: f64,
    vnodes: Option<u64>,
}

impl Question<'_> {
    fn outlook(&self, groups: &KeyGroups) -> Outlook<'_> {
        /// At least this many of the heaviest keys of each measure are placed one by one.
        const PLACED_KEYS: usize = 64;
        let Self { cluster, keys, goal, .. } = *self;
        let has_closed_form = keys.is_empty() && goal.confidence >= CLOSED_FORM_FROM && self.rings.is_none();
        let draws = if has_closed_form { 0 } else { draws_for(cluster, goal) };
        let copies = self.rings.map_or(1, CopyRings::copies_in_all);
        let profile =
            (!keys.is_empty()).then(|| KeyProfile::new(keys, groups, PLACED_KEYS.max(cluster.len())));
        let floor = profile.as_ref().and_then(|profile| highest_floor(profile, &self.fair, copies));
        let keys = profile.map(|profile| KeySimulator::new(profile, copies));
        let forecast = Forecast {
            fair: &self.fair,
            keys,
            confidence: goal.confidence,
            draws,
            seed: self.keys.trial().seed,
        };
        let even_layout = forecast.max_mean(&SpaceShares::Fixed(self.fair.clone()));
        let is_enough = |vnodes| forecast.max_mean(&self.ring_shares(vnodes)) <= goal.max_mean;
        let vnodes =
            if even_layout <= goal.max_mean { fewest(most_vnodes(cluster), is_enough) } else { None };
        Outlook { forecast, floor, even_layout, vnodes }
    }

    fn ring_shares(&self, vnodes: u64) -> SpaceShares {
        match self.rings {
            Some(rings) => SpaceShares::Drawn(rings.shares(vnodes)),
            None => SpaceShares::Points(points_of(self.cluster, vnodes)),
        }
    }

    fn ring_choice(&self, outlook: &Outlook) -> Result<Option<Choice>> {
        let Some(vnodes) = outlook.vnodes else { return Ok(None) };
        let memory_bytes = Arcs::bytes_for(points_of(self.cluster, vnodes).iter().sum::<u64>() as usize);
        let max_mean = outlook.forecast.max_mean(&self.ring_shares(vnodes));
        Ok(Some(self.minimal_choice(&format!("ring:vnodes={vnodes}").parse()?, memory_bytes, max_mean)))
    }

    /// Returns the choice of a scheme that moves the ideal share on average.
    fn minimal_choice(&self, scheme: &Scheme, memory_bytes: usize, max_mean: f64) -> Choice {
        let moved_by = |change| ideal(self.cluster, change, self.keys.trial());
        let moved_add = moved_by(Advice::ADD);
        let moved_remove = moved_by(Advice::REMOVE);
        Choice {
            scheme: scheme.to_string(),
            max_mean,
            memory_bytes,
            moved_add,
            moved_remove,
            splits_tags: false,
        }
    }

    /// Returns a scheme whose shares are not left to luck, if it meets the goal as `check` would measure it.
    fn fixed_choice(&self, scheme: Scheme, outlook: &Outlook) -> Option<Choice> {
        let (deployment, shares) = with_fixed_shares(scheme, self.cluster)?;
        // A scheme to which the order of the nodes is nothing places keys by the nodes' names.
        let goes_by_names = deployment.scheme().properties().claims.order_free;
        let forecast = || {
            if shares == self.fair {
                outlook.even_layout
            } else {
                outlook.forecast.max_mean(&SpaceShares::Fixed(shares.clone()))
            }
        };
        // Real keys under a scheme that ignores names leave nothing to chance.
        let is_certain = self.keys.are_collected && !goes_by_names;
        let forecast = (!is_certain).then(forecast);
        if forecast.is_some_and(|forecast| forecast > self.goal.max_mean) {
            return None;
        }
        let measured = own_system::highest_max_mean(&deployment, self.keys).filter(|_| !self.keys.is_empty());
        if measured.is_some_and(|measured| measured > self.goal.max_mean) {
            return None;
        }
        let trial = self.keys.trial();
        Some(Choice {
            scheme: deployment.scheme().to_string(),
            max_mean: if goes_by_names { forecast } else { measured.or(forecast) }?,
            memory_bytes: deployment.placement().bytes(),
            moved_add: moved(&deployment, Advice::ADD, trial),
            moved_remove: moved(&deployment, Advice::REMOVE, trial),
            splits_tags: false,
        })
    }
}

/// Large clusters get fewer draws, but always enough that some twenty miss the goal.
fn draws_for(cluster: &Cluster, goal: Goal) -> u64 {
    let affordable = (2_000_000 / cluster.len() as u64).min(20_000);
    affordable.max((20.0 / (1.0 - goal.confidence)) as u64).next_multiple_of(DRAWS_PER_TASK)
}

fn highest_floor(profile: &KeyProfile, fair: &[f64], copies: usize) -> Option<Floor> {
    let largest_fair_share = fair.iter().copied().fold(0.0, f64::max);
    let floor_of = |(index, &measure): (usize, &Measure)| {
        let heaviest = profile.heavy.iter().map(|shares| shares[index]).fold(0.0, f64::max);
        Floor { measure, max_mean: hottest_key_floor(heaviest / copies as f64, largest_fair_share) }
    };
    profile.measures.iter().enumerate().map(floor_of).max_by(|a, b| a.max_mean.total_cmp(&b.max_mean))
}

fn points_of(cluster: &Cluster, vnodes: u64) -> Vec<u64> {
    cluster.nodes().iter().map(|node| points_for(node, vnodes)).collect()
}

/// Returns the most virtual nodes that keep the ring within the limit of points.
fn most_vnodes(cluster: &Cluster) -> u64 {
    let weight: f64 = cluster.live().map(|(_, node)| node.weight).sum();
    ((limits::POINTS - cluster.len() as u64) as f64 / weight).min(limits::POINTS as f64) as u64
}

/// Returns the least count up to `most` that is enough, given that more never hurt.
fn fewest(most: u64, is_enough: impl Fn(u64) -> bool) -> Option<u64> {
    if most == 0 {
        return None;
    }
    let mut enough = 1;
    while !is_enough(enough) {
        if enough == most {
            return None;
        }
        enough = (enough * 4).min(most);
    }
    let mut too_few = enough / 4;
    while enough - too_few > 1 {
        let count = too_few.midpoint(enough);
        if is_enough(count) {
            enough = count;
        } else {
            too_few = count;
        }
    }
    Some(enough)
}

/// Returns the deployment and its shares, if those do not depend on the luck of the names.
fn with_fixed_shares(scheme: Scheme, cluster: &Cluster) -> Option<(Deployment, Vec<f64>)> {
    let law = scheme.facts(cluster).ok()?.share_law?;
    if matches!(law, ShareLaw::Points(_)) {
        return None;
    }
    let deployment = Deployment::new(scheme, cluster.clone()).ok()?;
    if law == ShareLaw::Fair {
        return Some((deployment, cluster.fair_shares()));
    }
    let mut shares = PlacedKeys::space_of(&deployment)?.shares();
    shares.truncate(cluster.len());
    Some((deployment, shares))
}

fn ideal(cluster: &Cluster, change: &str, trial: Trial) -> Option<f64> {
    Some(Transition::of_change(cluster, &change.parse().ok()?, None, trial).ok()?.ideal)
}

/// Returns the share that a change moves: from theory, else of the space, else of uniform keys.
fn moved(deployment: &Deployment, change: &str, trial: Trial) -> Option<f64> {
    let Changed { after, transition, facts } =
        deployment.change(&change.parse::<Change>().ok()?, None, trial).ok()?;
    // A table moves whole entries, which can be well off the ideal, and can be counted exactly.
    let is_table = matches!(deployment.placement().shape(), Shape::Table(_));
    if !is_table && matches!(facts.movement_law, Some(MovementLaw::Ideal | MovementLaw::Contest)) {
        return Some(transition.ideal);
    }
    let movement_of = |keys: &TrialKeys| {
        let hashed = HashedKeys::unstored(keys, deployment.placement().key_hash());
        movement_to(&PlacedKeys::new(&hashed, deployment), &after)
    };
    match movement_of(&TrialKeys::none(trial)).space {
        Some(of_space) => Some(of_space.moved),
        None => Some(movement_of(&"uniform".parse::<Workload>().ok()?.trial_keys(trial)).keys.moved),
    }
}
