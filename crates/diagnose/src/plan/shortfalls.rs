//! Why a plan misses its target.

use shardlab_core::text::{counted, excerpt, grouped, ratio};
use shardlab_core::workload::Measure;

use super::planner::Planner;
use super::sample::Sample;
use super::sides::PlanSide;
use crate::by_measure::ByMeasure;
use shardlab_core::packing::meets;

impl Planner<'_> {
    /// Returns a sentence for each reason. A sampled measure must meet the target in the sample and beyond it.
    pub fn shortfalls(&self, after: &PlanSide, expected: &ByMeasure<f64>) -> Vec<String> {
        let mut sentences = Vec::new();
        let mut is_noise_a_reason = false;
        for &measure in self.request.by {
            let reached = after.worst_of(measure).max(expected[measure]);
            if meets(reached, self.request.target) {
                continue;
            }
            let is_noisy = self.samples.get(measure).is_some_and(|sample| sample.size() < self.size_needed());
            is_noise_a_reason |= is_noisy;
            let why = self.limit_on(measure).or_else(|| (!is_noisy).then(|| self.limit_of_search(measure)));
            let Some(why) = why else { continue };
            let target = self.request.target;
            let shown =
                if ratio(reached) == ratio(target) { format!("{reached:.6}") } else { ratio(reached) };
            sentences.push(format!("by {measure}, the best plan found reaches {shown}, not {target}; {why}"));
        }
        if is_noise_a_reason {
            sentences.push(self.too_small_a_sample());
        }
        sentences
    }

    fn size_needed(&self) -> u64 {
        Sample::size_needed(self.request.target, &self.fair)
    }

    /// Returns how many requests would do, if the sample has fewer.
    pub fn requests_needed(&self) -> Option<u64> {
        let size = self.samples.get(Measure::Requests)?.size();
        Some(self.size_needed()).filter(|&needed| size < needed)
    }

    fn too_small_a_sample(&self) -> String {
        let Some(needed) = self.requests_needed() else {
            return "the log shows too few of the keys to even them out; collect the stored keys too"
                .to_owned();
        };
        format!(
            "a sample of {} is too small to reach {}, so the plan leaves alone what could be noise; about {} would do",
            counted(self.samples[Measure::Requests].size(), "request"),
            self.request.target,
            counted(needed, "request")
        )
    }

    /// Returns what keeps every plan from the target, if anything is known to.
    fn limit_on(&self, measure: Measure) -> Option<String> {
        let Self { request, noun, .. } = self;
        let floors = self.floors(measure);
        let of_counts = self.floor_of_counts();
        let barred = self.barred_nodes().iter().position(|&is_barred| is_barred);
        if !meets(floors.of_fixed, request.target) && floors.of_fixed > floors.of_heaviest {
            Some(format!(
                "some {noun}s must stay where they are, and no plan goes below {}",
                ratio(floors.of_fixed)
            ))
        } else if measure == Measure::Space && !meets(of_counts, request.target) {
            Some(format!(
                "there are too few {noun}s for the nodes, and no plan goes below {}",
                ratio(of_counts)
            ))
        } else if !meets(floors.of_heaviest, request.target) {
            Some(self.heaviest_cannot_be_split(measure))
        } else if let Some(most) = request.most_slots {
            Some(format!("--max-slots allows only {} to move", grouped(most as u64)))
        } else {
            barred.map(|node| {
                format!(
                    "broker {} is in no ISR, and gets nothing",
                    excerpt(&request.wanted.nodes()[node].name)
                )
            })
        }
    }

    fn limit_of_search(&self, measure: Measure) -> String {
        if self.has_replicas {
            "whole replicas were not found to fit more evenly, with each leader among its own replicas".into()
        } else if self.request.by.len() > 1 {
            format!("whole {}s were not found to fit more evenly in all the measures at once", self.noun)
        } else if self.samples.get(measure).is_some() {
            "the rest could be noise in the sample".to_owned()
        } else {
            self.heaviest_cannot_be_split(measure)
        }
    }

    fn heaviest_cannot_be_split(&self, measure: Measure) -> String {
        format!(
            "a {} cannot be split, and no plan goes below {}",
            self.noun,
            ratio(self.floors(measure).of_heaviest)
        )
    }
}
