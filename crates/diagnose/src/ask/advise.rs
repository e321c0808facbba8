//! `advise`: how many virtual nodes meet a target.

use serde::Serialize;
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::hash::Tag;
use shardlab_core::limits;
use shardlab_core::notice::Notices;
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::text::{counted, grouped, ratio};
use shardlab_import::Source;

use super::Answer;
use super::keys::{Keys, ReadKeys};
use super::subject::Subject;
use crate::advice::{Advice, Choice, Floor, Goal};

/// Asks for the fewest virtual nodes that meet a target, and the other schemes that would.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::{Advise, Subject};
///
/// let subject = Subject { nodes: Some("4".to_owned()), ..Default::default() };
/// let answer = Advise { subject, max_mean: 1.5, ..Default::default() }.answer()?;
/// assert!(answer.body.vnodes.is_some_and(|vnodes| vnodes < 50));
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Advise {
    /// The nodes, and the scheme that they have now, if any.
    pub subject: Subject,
    /// Their keys.
    pub keys: Keys,
    /// The busiest node may carry this many times its fair load.
    pub max_mean: f64,
    /// The share of clusters that must meet that.
    pub confidence: f64,
}

impl Default for Advise {
    fn default() -> Self {
        Self { subject: Subject::default(), keys: Keys::None, max_mean: 1.1, confidence: 0.95 }
    }
}

/// This is what an [`Advise`] finds.
#[derive(Serialize)]
pub struct Advised {
    pub input: ReadKeys,
    pub max_mean: f64,
    pub confidence: f64,
    replicas: usize,
    /// The fewest virtual nodes for each unit of weight, if any count is enough.
    pub vnodes: Option<u64>,
    floor: Option<f64>,
    even_layout: f64,
    pub options: Vec<Choice>,
    /// The verdict, and then what the user's own system can do.
    pub findings: Vec<String>,
    /// How many of the nodes are live.
    #[serde(skip)]
    pub live_nodes: usize,
    /// How many clusters were simulated.
    #[serde(skip)]
    pub draws: u64,
}

impl Advise {
    /// Reads the inputs, and simulates what has no closed form.
    pub fn answer(&self) -> Result<Answer<Advised>> {
        if !(0.01..=0.9999).contains(&self.confidence) {
            bail!("use a confidence from 1% to 99.99%; a random ring is never certain");
        }
        let mut notices = Notices::default();
        let source = self.subject.source(&mut notices)?;
        let scheme = source.scheme.as_ref();
        let with_copies = self.deployment_with_copies(&source)?;
        let input = self.keys.read(source.proxy.as_ref(), &mut notices)?;
        let probe = input.probe(self.subject.trial());
        let goal = Goal { max_mean: self.max_mean, confidence: self.confidence };
        let advice = match &with_copies {
            Some(deployment) => {
                Advice::with_copies(deployment, scheme.is_some(), probe.keys_in_memory()?, goal)?
            }
            None => Advice::new(&source.cluster, scheme, probe.keys_in_memory()?, goal)?,
        };

        let mut verdict = self.verdict(&advice);
        if scheme.is_some_and(has_fixed_partitions) {
            verdict.insert_str(
                0,
                "Your system has partitions and no virtual nodes, so the rest is only for comparison. ",
            );
        }
        if scheme.is_some_and(|scheme| scheme.key_hash().tag() != Tag::None) && input.are_given() {
            verdict += " Keys that share a hash tag are kept together.";
        }
        if !self.subject.mentions_copies() && scheme.is_none() && advice.vnodes.is_some() {
            verdict += " That is for one copy of each key; for more, add --replicas.";
        }
        let body = Advised {
            input,
            max_mean: self.max_mean,
            confidence: self.confidence,
            replicas: advice.copies,
            vnodes: advice.vnodes,
            floor: advice.floor.map(|floor| floor.max_mean),
            even_layout: advice.even_layout,
            options: advice.options,
            findings: [vec![verdict], advice.own_system].concat(),
            live_nodes: source.cluster.live_count(),
            draws: advice.draws,
        };
        Ok(Answer::new(body, notices, None))
    }

    /// Returns the user's system, or else a ring, with its rule for copies. It is `None` if keys have only one.
    fn deployment_with_copies(&self, source: &Source) -> Result<Option<Deployment>> {
        let has_own_copies =
            source.scheme.as_ref().is_some_and(|scheme| scheme.properties().own_copies.is_some());
        if !has_own_copies && !self.subject.mentions_copies() {
            return Ok(None);
        }
        let scheme = source.scheme.clone().map_or_else(|| "ring:vnodes=1".parse(), Ok)?;
        let deployment =
            self.subject.with_copies(Deployment::new(scheme, source.cluster.clone()).at(&source.origin)?)?;
        Ok((has_own_copies || self.subject.replicas > Some(1)).then_some(deployment))
    }

    fn verdict(&self, advice: &Advice) -> String {
        let even = format!("up to {} at that confidence", ratio(advice.even_layout));
        match (advice.vnodes, advice.floor) {
            (Some(vnodes), _) if advice.copies > 1 => format!(
                "With {} copies of each key, a ring needs {} for each unit of weight.",
                advice.copies,
                counted(vnodes, "random token")
            ),
            (Some(vnodes), _) => format!(
                "A ring with a sound hash needs {} for each unit of weight.",
                counted(vnodes, "virtual node")
            ),
            (None, Some(Floor { measure, max_mean: floor })) if floor > self.max_mean => format!(
                "The target is unreachable: the hottest key or tag alone sets a floor of {} by {measure}, and a perfectly \
                 even layout gives {even}. Split or replicate it; `shardlab check` names it.",
                ratio(floor)
            ),
            _ if advice.even_layout > self.max_mean => format!(
                "No count of virtual nodes is enough: these keys are so few or so skewed that a perfectly even layout gives {even}. \
                 `shardlab check` names the heaviest, and what would help."
            ),
            _ if let Some(least) = advice.least_on_a_ring.filter(|&least| least > self.max_mean) => format!(
                "No count of virtual nodes is enough: with {} copies, racks or weights of unequal size give {} on any ring.",
                advice.copies,
                ratio(least)
            ),
            _ => format!("No ring of up to {} points is enough.", grouped(limits::POINTS)),
        }
    }
}

fn has_fixed_partitions(scheme: &Scheme) -> bool {
    scheme.properties().partitions.is_some_and(|kind| kind.count.is_some()) && !scheme.has_movable_slots()
}
