//! The `theory` and `floor` columns: which closed form applies to a row, if any does.
//!
//! `theory` is always the expectation of that row's mean. Where only a root mean square or a
//! rough figure is known, it is left empty.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Plan;
use super::observation::{Event, Outline, Sheet, Subject};
use crate::cluster::{Cluster, Step, Transition};
use crate::scheme::{Algorithm, MovementLaw, ShareLaw};
use crate::theory::balance::{Share, dealt_shares, hottest_key_floor, mean_cv, ring_max_mean};
use crate::theory::movement::{all_copies_lost, contest, modulo_resize, ring_heirs};
use crate::workload::{Measure, Skew, Workload};

/// The theory and the floor of each metric of a subject's sheet.
pub(super) type Expectations = BTreeMap<Subject, Vec<(Option<f64>, Option<f64>)>>;

/// `subjects` must be in order.
pub(super) fn expectations(plan: &Plan, outline: &Outline, subjects: &[Subject]) -> Expectations {
    let clusters: Vec<_> = plan.sites.iter().map(|site| site.template.draw(plan.trial(0))).collect();
    let first_trial = FirstTrial::new(plan, &clusters);
    let layout_of = |subject: &Subject| plan.cell_parts(subject.cell).0;
    let of_layout = |subjects: &[Subject]| {
        let expected = Expected::new(&first_trial, layout_of(&subjects[0]));
        let of_metrics = |subject: &Subject| {
            outline.metrics[&subject.sheet].iter().map(|metric| expected.of(subject, metric)).collect()
        };
        Vec::from_iter(subjects.iter().map(|subject| (*subject, of_metrics(subject))))
    };
    let found: Vec<_> =
        subjects.par_chunk_by(|a, b| layout_of(a) == layout_of(b)).flat_map_iter(of_layout).collect();
    found.into_iter().collect()
}

/// Theory depends on weights and counts, not names, so the first trial stands for all.
struct FirstTrial<'a> {
    plan: &'a Plan,
    clusters: &'a [Cluster],
    /// By site and change. The busiest node is no fair draw, so theory is silent on it.
    transitions: Vec<Vec<Option<Transition<'a>>>>,
    /// By workload.
    skews: Vec<Vec<(Measure, Skew)>>,
}

impl<'a> FirstTrial<'a> {
    fn new(plan: &'a Plan, clusters: &'a [Cluster]) -> Self {
        let transitions = |cluster| {
            let steps = plan.changes.iter().map(|change| change.fixed_step(cluster).ok().flatten());
            steps.map(|step| Transition::new(cluster, step?, plan.trial(0)).ok()).collect()
        };
        let skews = |workload: &Workload| {
            workload.weightings().iter().map(|each| (each.measure(), each.skew())).collect()
        };
        let skews = plan.workloads.iter().map(skews).collect();
        Self { plan, clusters, transitions: clusters.iter().map(transitions).collect(), skews }
    }

    fn skew(&self, workload: usize, measure: Measure) -> Option<Skew> {
        let keys = self.plan.workloads[workload].keys().count() as f64;
        match measure {
            Measure::Space => Some(Skew { collision: 0.0, hottest: 0.0, total: 1.0 }),
            Measure::Keys => Some(Skew { collision: 1.0 / keys, hottest: 1.0 / keys, total: keys }),
            _ => self.skews[workload].iter().find(|found| found.0 == measure).map(|found| found.1),
        }
    }
}

/// The closed forms of one layout.
struct Expected<'a> {
    first_trial: &'a FirstTrial<'a>,
    algorithm: &'a dyn Algorithm,
    before: Spread<'a>,
    afters: Vec<Option<(&'a Transition<'a>, Spread<'a>)>>,
}

impl<'a> Expected<'a> {
    fn new(first_trial: &'a FirstTrial<'a>, layout: usize) -> Self {
        let layout = &first_trial.plan.layouts[layout];
        let algorithm = layout.scheme.algorithm();
        let after = |transition: &'a Option<Transition>| {
            let transition = transition.as_ref()?;
            // A model tells of a fresh placement, which a scheme with history may not return to.
            let model = algorithm.motion(transition).and_then(|_| algorithm.model(&transition.after));
            Some((transition, Spread::new(&transition.after, model)))
        };
        let cluster = &first_trial.clusters[layout.site];
        let afters = first_trial.transitions[layout.site].iter().map(after).collect();
        Self { first_trial, algorithm, before: Spread::new(cluster, algorithm.model(cluster)), afters }
    }

    /// The theory and the floor of one row.
    fn of(&self, subject: &Subject, metric: &str) -> (Option<f64>, Option<f64>) {
        let workload = self.first_trial.plan.cell_parts(subject.cell).1;
        let Some(skew) = subject.measure.and_then(|measure| self.first_trial.skew(workload, measure)) else {
            return (None, None);
        };
        let studies = &self.first_trial.plan.studies;
        let (spread, transition) = match (subject.sheet, subject.event) {
            (Sheet::Balance, _) => (&self.before, None),
            (Sheet::Movement, Event::Change(change)) => match &self.afters[change] {
                Some((transition, spread)) => (spread, Some(*transition)),
                None => return (None, None),
            },
            (_, Event::Failures(index)) if metric == "lost" => {
                let live = self.before.cluster.live().count();
                return (
                    studies
                        .replication
                        .map(|rule| all_copies_lost(live, studies.failures[index], rule.copies)),
                    None,
                );
            }
            _ => return (None, None),
        };
        let theory = match (metric, transition) {
            ("moved", Some(transition)) => self.movement(transition, spread).map(|(moved, _)| moved),
            ("needless", Some(transition)) => self.movement(transition, spread).map(|(_, needless)| needless),
            ("heirs", Some(transition)) => self.heirs(transition, spread, skew),
            _ => spread.theory(metric, skew),
        };
        // Real keys may share hash tags, and so need not fall independently.
        let is_real = self.first_trial.plan.workloads[workload].keys().is_stored();
        let theory = theory.filter(|_| !is_real || subject.measure == Some(Measure::Space));
        let has_floor = metric == "max_mean" && subject.measure > Some(Measure::Keys);
        (theory, has_floor.then(|| spread.floor(skew)).flatten())
    }

    /// The form is for the space; keys may borrow it while an arc is all but sure to hold one.
    fn heirs(&self, transition: &Transition, after: &Spread, skew: Skew) -> Option<f64> {
        let (points, nodes) = (self.before.even_points()?, transition.before.live().count());
        let loses_one = after.even_points() == Some(points) && transition.after.live().count() == nodes - 1;
        (loses_one && skew.collision * (points as f64 * nodes as f64) < 0.01)
            .then(|| ring_heirs(nodes, points))
    }

    /// The shares moved, and moved needlessly. Each key is as likely to move as any other.
    fn movement(&self, transition: &Transition, after: &Spread) -> Option<(f64, f64)> {
        match self.algorithm.motion(transition)? {
            MovementLaw::Ideal => Some((transition.ideal, 0.0)),
            MovementLaw::Modulo => {
                modulo(transition).map(|moved| (moved, (moved - transition.ideal).max(0.0)))
            }
            MovementLaw::Contest => {
                let mut strengths: Vec<_> =
                    after.strengths().into_iter().map(|strength| (0.0, strength)).collect();
                for (strength, successor) in self.before.strengths().into_iter().zip(&transition.successors) {
                    match successor {
                        Some(node) => strengths[*node as usize].0 = strength,
                        None => strengths.push((strength, 0.0)),
                    }
                }
                // Where a change also resizes untouched nodes, there is no simple form.
                let is_steady = strengths
                    .iter()
                    .zip(&transition.untouched)
                    .all(|((old, new), untouched)| !untouched || old == new);
                is_steady.then(|| (contest(&strengths), 0.0))
            }
        }
    }
}

fn modulo(transition: &Transition) -> Option<f64> {
    let (before, after) = (transition.before, &transition.after);
    let (from, to) = (before.live().count(), after.live().count());
    if from != before.len() || !before.has_equal_weights() || !after.has_equal_weights() {
        return None;
    }
    match transition.step {
        Step::Add { .. } => Some(modulo_resize(from, to)),
        // Wherever the gap is closed, as much moves as if the last node had gone.
        Step::Remove(_) | Step::Fail(_) => Some(modulo_resize(from, to)),
        Step::Replace(_) => Some(transition.ideal),
        Step::Reweight(..) | Step::FailZone(_) | Step::Relist => None,
    }
}

/// The law of the live nodes' shares in one cluster.
struct Spread<'a> {
    cluster: &'a Cluster,
    model: Option<ShareLaw>,
    /// Each live node's share of the space, and its fair share; empty without a model.
    shares: Vec<(Share, f64)>,
    ring_max_mean: OnceCell<f64>,
}

impl<'a> Spread<'a> {
    fn new(cluster: &'a Cluster, model: Option<ShareLaw>) -> Self {
        let model =
            model.filter(|model| !matches!(model, ShareLaw::Buckets(_)) || cluster.has_equal_weights());
        let fair = cluster.fair_shares();
        let live = || cluster.live().map(|(node, _)| node as usize);
        let shares: Vec<Share> = match &model {
            Some(ShareLaw::Points(points)) => {
                let total = points.iter().sum();
                live().map(|node| Share::on_ring(points[node], total)).collect()
            }
            Some(ShareLaw::Buckets(buckets)) => {
                dealt_shares(*buckets, live().count()).map(Share::fixed).collect()
            }
            Some(ShareLaw::Fair) => live().map(|node| Share::fixed(fair[node])).collect(),
            None => Vec::new(),
        };
        let shares = shares.into_iter().zip(live().map(|node| fair[node])).collect();
        Self { cluster, model, shares, ring_max_mean: OnceCell::new() }
    }

    fn strengths(&self) -> Vec<f64> {
        match &self.model {
            Some(ShareLaw::Points(points)) => points.iter().map(|&points| points as f64).collect(),
            _ => self.cluster.nodes().iter().map(|node| if node.up { node.weight } else { 0.0 }).collect(),
        }
    }

    /// It holds only while the hottest key is sure to be served.
    fn floor(&self, skew: Skew) -> Option<f64> {
        let largest = self.cluster.fair_shares().into_iter().fold(0.0, f64::max);
        (self.cluster.is_whole() || self.model.is_some()).then(|| hottest_key_floor(skew.hottest, largest))
    }

    fn mean_of(&self, term: impl Fn(Share, f64) -> f64) -> f64 {
        self.shares.iter().map(|&(share, fair)| term(share, fair)).sum::<f64>() / self.shares.len() as f64
    }

    fn cv_squared(&self, collision: f64) -> f64 {
        self.mean_of(|share, fair| share.under_keys(collision).squared_error(fair) / (fair * fair))
    }

    /// The points of each live node, if all have the same.
    fn even_points(&self) -> Option<u64> {
        let Some(ShareLaw::Points(points)) = &self.model else { return None };
        let mut counts = self.cluster.live().map(|(node, _)| points[node as usize]);
        counts.next().filter(|&first| counts.all(|count| count == first))
    }

    fn theory(&self, metric: &str, skew: Skew) -> Option<f64> {
        let is_ring = matches!(self.model.as_ref()?, ShareLaw::Points(_));
        let nodes = self.shares.len();
        let is_space = skew.collision == 0.0;
        let is_regular = || self.cluster.has_equal_weights() && (!is_ring || self.even_points().is_some());
        // Many keys on each node, and no one key with much of the noise.
        let is_normal =
            || skew.collision * nodes as f64 <= 0.1 && skew.hottest.powi(2) <= 0.02 * skew.collision;
        let ratios = || self.shares.iter().map(|(share, fair)| share.mean / fair);
        match metric {
            "variance" => Some(
                self.mean_of(|share, fair| share.under_keys(skew.collision).squared_error(fair))
                    * skew.total.powi(2),
            ),
            "cv" if (is_space && !is_ring) || (is_regular() && is_normal()) => {
                let fixed = self.mean_of(|share, fair| (share.mean / fair - 1.0).powi(2));
                Some(mean_cv(fixed, (self.cv_squared(skew.collision) - fixed).max(0.0), nodes))
            }
            "max_mean" if is_space && !is_ring => ratios().reduce(f64::max),
            "min_mean" if is_space && !is_ring => ratios().reduce(f64::min),
            // The form is for the space; keys may borrow it while they add under 1% to the cv.
            "max_mean" if is_regular() && self.cv_squared(skew.collision) <= 1.02 * self.cv_squared(0.0) => {
                self.even_points()
                    .map(|points| *self.ring_max_mean.get_or_init(|| ring_max_mean(nodes, points)))
            }
            _ => None,
        }
    }
}
