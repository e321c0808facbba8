//! Kafka's leaders that stand in for the first replica of their partition.

use shardlab_core::cluster::NO_OWNER;
use shardlab_core::group;
use shardlab_core::measure::Loads;
use shardlab_core::text::excerpt;

use crate::cause::Verdict;
use crate::evidence::Evidence;
use crate::fixes::Fix;
use crate::notes::some_names;
use crate::side::{Role, Side};

pub(super) struct StandIns(Vec<StandIn>);

struct StandIn {
    leader: u32,
    preferred: u32,
    /// Whether the preferred leader is down or out of sync.
    is_needed: bool,
}

impl StandIns {
    pub fn find(evidence: &Evidence) -> Self {
        let mut found = Vec::new();
        if !evidence.deployment.scheme().properties().own_copies.is_some_and(|own| own.can_be_reassigned) {
            return Self(found);
        }
        let placement = evidence.deployment.placement();
        for (partition, (leader, holders)) in
            placement.leaders().into_iter().zip(placement.all_holders()).enumerate()
        {
            if let Some(&preferred) = holders.first().filter(|&&first| leader != NO_OWNER && first != leader)
            {
                let can_lead = evidence.cluster.nodes()[preferred as usize].up
                    && placement.is_in_sync(partition, preferred);
                found.push(StandIn { leader, preferred, is_needed: !can_lead });
            }
        }
        Self(found)
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn led_by(&self, node: usize) -> u64 {
        self.0.iter().filter(|each| each.leader as usize == node).count() as u64
    }

    /// Names the preferred leaders that cannot lead now, if there are any.
    pub fn absent_nodes(&self, evidence: &Evidence) -> Option<String> {
        let absent = group::distinct(self.0.iter().filter(|each| each.is_needed).map(|each| each.preferred));
        let noun = if absent.len() == 1 { "broker" } else { "brokers" };
        let names =
            absent.iter().map(|&node| excerpt(&evidence.cluster.nodes()[node as usize].name)).collect();
        (!absent.is_empty()).then(|| format!("{noun} {}", some_names(names)))
    }

    /// Hands each lead back to the first replica.
    pub fn election(&self, evidence: &Evidence, sides: &[Side], verdict: &Verdict) -> Option<Fix> {
        self.0.first()?;
        let all_amounts = evidence.placed.partition_loads()?;
        let placement = evidence.deployment.placement();
        let first_replicas: Vec<u32> =
            placement.all_holders().map(|holders| holders.first().copied().unwrap_or(NO_OWNER)).collect();
        let amounts = all_amounts.get(verdict.measured.id)?.iter().copied();
        let elected = Loads::sum(evidence.cluster.len(), &first_replicas, amounts);
        let command = "`kafka-leader-election --election-type preferred --all-topic-partitions`";
        let action = match self.absent_nodes(evidence) {
            Some(absent) => {
                format!("Bring {absent} back into sync, and then hold a preferred election with {command}")
            }
            None => format!("Hold a preferred election with {command}"),
        };
        // A broker that is down has no fair share of the leads until it is back, but has one of the copies.
        let copies = sides.iter().find(|side| side.role == Role::Copies)?;
        let ratios =
            elected.ratios(&copies.fair).chain(copies.of(verdict.measured.id)?.loads.ratios(&copies.fair));
        Some(Fix::costing(
            action,
            verdict.measured.measure,
            ratios.fold(0.0, f64::max),
            "no replica would move",
        ))
    }
}
