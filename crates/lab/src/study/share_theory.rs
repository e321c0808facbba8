//! Which closed form of balance applies to a cluster, if any does.

use std::cell::{OnceCell, RefCell};

use shardlab_core::cluster::Cluster;
use shardlab_core::scheme::ShareLaw;
use shardlab_core::theory::balance::{Share, dealt_shares, mean_cv, ring_max_mean};
use shardlab_core::theory::floor::hottest_key_floor;
use shardlab_core::workload::Skew;

/// Share theory gives the mean balance of one cluster under one share law.
pub(super) struct ShareTheory<'a> {
    pub cluster: &'a Cluster,
    law: Option<ShareLaw>,
    /// The live nodes in their order, if there is a law.
    runs: OnceCell<Vec<Run>>,
    points_of_each_node: OnceCell<Option<u64>>,
    /// The expected square of the cv, under each collision that has been asked about.
    cv_squares: RefCell<Vec<(f64, f64)>>,
    /// It takes an integration, so it is found once for all measures.
    ring_max_mean: OnceCell<f64>,
}

/// A run is some live nodes in a row that are alike. Most clusters are one run.
struct Run {
    node: NodeShare,
    length: usize,
}

struct NodeShare {
    of_space: Share,
    fair: f64,
}

impl NodeShare {
    fn mean_ratio(&self) -> f64 {
        self.of_space.mean / self.fair
    }

    fn squared_error(&self, collision: f64) -> f64 {
        self.of_space.under_keys(collision).squared_error(self.fair)
    }
}

impl<'a> ShareTheory<'a> {
    pub fn new(cluster: &'a Cluster, law: Option<ShareLaw>) -> Self {
        let law = law.filter(|law| !matches!(law, ShareLaw::Buckets(_)) || cluster.has_equal_weights());
        Self {
            cluster,
            law,
            runs: OnceCell::new(),
            points_of_each_node: OnceCell::new(),
            cv_squares: RefCell::default(),
            ring_max_mean: OnceCell::new(),
        }
    }

    fn runs(&self) -> &[Run] {
        self.runs.get_or_init(|| match &self.law {
            Some(ShareLaw::Points(points)) => {
                let total = points.iter().sum();
                let of_live = self.live().map(|(node, fair)| (points[node], fair));
                runs_of(of_live, |own| Share::on_ring(own, total))
            }
            Some(ShareLaw::Buckets(buckets)) => {
                let shares = dealt_shares(*buckets, self.cluster.live_count());
                runs_of(shares.zip(self.live().map(|(_, fair)| fair)), Share::fixed)
            }
            Some(ShareLaw::Fair) => runs_of(self.live().map(|(_, fair)| (fair, fair)), Share::fixed),
            Some(ShareLaw::Unequal(shares)) => {
                runs_of(shares.iter().copied().zip(self.live().map(|(_, fair)| fair)), Share::fixed)
            }
            None => Vec::new(),
        })
    }

    /// Returns each live node's index and fair share.
    fn live(&self) -> impl Iterator<Item = (usize, f64)> {
        self.cluster.fair_shares().into_iter().enumerate().filter(|&(_, fair)| fair > 0.0)
    }

    fn node_count(&self) -> usize {
        self.runs().iter().map(|run| run.length).sum()
    }

    /// Returns `term` of each node in turn.
    fn of_each_node(&self, term: impl Fn(&NodeShare) -> f64) -> impl Iterator<Item = f64> {
        self.runs().iter().flat_map(move |run| std::iter::repeat_n(term(&run.node), run.length))
    }

    fn mean_ratios(&self) -> impl Iterator<Item = f64> {
        self.runs().iter().map(|run| run.node.mean_ratio())
    }

    pub fn has_law(&self) -> bool {
        self.law.is_some()
    }

    /// Whether the shares of the space are known to have no higher a `cv`.
    pub fn is_even_within(&self, cv: f64) -> bool {
        self.has_law() && self.cv_squared(0.0) <= cv * cv
    }

    pub fn variance(&self, skew: Skew) -> Option<f64> {
        self.law.as_ref()?;
        Some(self.mean_over_nodes(|node| node.squared_error(skew.collision)) * skew.total.powi(2))
    }

    pub fn cv(&self, skew: Skew) -> Option<f64> {
        self.law.as_ref()?;
        // Loads are near normal if each node has many keys, and no one key makes much of the noise.
        let is_normal =
            skew.collision * self.node_count() as f64 <= 0.1 && skew.hottest.powi(2) <= 0.02 * skew.collision;
        let has_a_form = self.is_exact(skew) || self.has_equal_nodes() && is_normal;
        if !has_a_form {
            return None;
        }
        let fixed = self.mean_over_nodes(|node| (node.mean_ratio() - 1.0).powi(2));
        Some(mean_cv(fixed, (self.cv_squared(skew.collision) - fixed).max(0.0), self.node_count()))
    }

    pub fn max_mean(&self, skew: Skew) -> Option<f64> {
        if self.is_exact(skew) {
            return self.mean_ratios().reduce(f64::max);
        }
        let points = self.points_of_each_node().filter(|_| self.has_equal_nodes())?;
        // The form is for the space. It serves for keys too while they add under 1% to the cv.
        let keys_add_little = self.cv_squared(skew.collision) <= 1.02 * self.cv_squared(0.0);
        keys_add_little.then(|| *self.ring_max_mean.get_or_init(|| ring_max_mean(self.node_count(), points)))
    }

    pub fn min_mean(&self, skew: Skew) -> Option<f64> {
        self.mean_ratios().reduce(f64::min).filter(|_| self.is_exact(skew))
    }

    /// The floor holds only while the hottest key is sure to be served.
    pub fn floor(&self, skew: Skew) -> Option<f64> {
        let largest = self.cluster.fair_shares().into_iter().fold(0.0, f64::max);
        (self.cluster.is_whole() || self.law.is_some()).then(|| hottest_key_floor(skew.hottest, largest))
    }

    /// Returns how strongly each node competes for a key: by its points on a ring, else by its weight.
    pub fn strengths(&self) -> Vec<f64> {
        match &self.law {
            Some(ShareLaw::Points(points)) => points.iter().map(|&points| points as f64).collect(),
            _ => self.cluster.nodes().iter().map(|node| if node.up { node.weight } else { 0.0 }).collect(),
        }
    }

    /// Returns the share of the buckets from `first` on, if theirs is known.
    pub fn share_of_buckets_from(&self, first: usize) -> Option<f64> {
        self.law.as_ref()?;
        Some(self.of_each_node(|node| node.of_space.mean).skip(first).sum())
    }

    /// Returns the points of each live node, if this is a ring on which all have the same.
    pub fn points_of_each_node(&self) -> Option<u64> {
        let Some(ShareLaw::Points(points)) = &self.law else { return None };
        *self.points_of_each_node.get_or_init(|| {
            let mut counts = self.live().map(|(node, _)| points[node]);
            counts.next().filter(|&first| counts.all(|count| count == first))
        })
    }

    fn is_ring(&self) -> bool {
        matches!(self.law, Some(ShareLaw::Points(_)))
    }

    /// Whether nothing is random: the measure is the space, and the layout is no ring.
    fn is_exact(&self, skew: Skew) -> bool {
        skew.collision == 0.0 && !self.is_ring()
    }

    fn has_equal_nodes(&self) -> bool {
        self.cluster.has_equal_weights() && (!self.is_ring() || self.points_of_each_node().is_some())
    }

    fn mean_over_nodes(&self, term: impl Fn(&NodeShare) -> f64) -> f64 {
        self.of_each_node(term).sum::<f64>() / self.node_count() as f64
    }

    fn cv_squared(&self, collision: f64) -> f64 {
        let mut known = self.cv_squares.borrow_mut();
        if let Some(&(_, square)) = known.iter().find(|(asked, _)| *asked == collision) {
            return square;
        }
        let square = self.mean_over_nodes(|node| node.squared_error(collision) / (node.fair * node.fair));
        known.push((collision, square));
        square
    }
}

/// Each node is given as what settles its share of the space, and its fair share.
fn runs_of<T: Copy + PartialEq>(
    nodes: impl Iterator<Item = (T, f64)>,
    share_of: impl Fn(T) -> Share,
) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut previous = None;
    for node @ (own, fair) in nodes {
        match runs.last_mut() {
            Some(run) if previous == Some(node) => run.length += 1,
            _ => runs.push(Run { node: NodeShare { of_space: share_of(own), fair }, length: 1 }),
        }
        previous = Some(node);
    }
    runs
}
