//! Which kinds of load a report shows, and what it calls them.

use shardlab_core::text::counted;
use shardlab_core::workload::Measure;

use super::data::{Data, LoadKind};
use super::sweep::{self, evenly_spaced};

/// A report shows each measure under at most this many workloads.
const MOST_WORKLOADS: usize = 3;

impl<'a> Data<'a> {
    /// Returns the keys that most charts and sentences are about. They are the first workload's, and if
    /// their count is swept, the largest count, where sampling hides least of the scheme.
    pub fn keys(&self) -> LoadKind {
        let loads = self.key_loads();
        let apart_from_count = |load: LoadKind| self.workloads.specs[load.workload].without("keys");
        let mut chosen = loads[0];
        for load in loads {
            let has_more = self.key_count(load.workload) > self.key_count(chosen.workload);
            if has_more && apart_from_count(load) == apart_from_count(chosen) {
                chosen = load;
            }
        }
        chosen
    }

    /// Workloads for which this is equal have the same keys.
    pub fn key_set(&self, workload: usize) -> [Option<&'a str>; 4] {
        ["key", "keys", "path", "salt"].map(|option| self.workload_option(workload, option))
    }

    /// Returns one load for each distinct set of keys. Workloads that differ only in popularity share one.
    pub fn key_loads(&self) -> Vec<LoadKind> {
        let mut key_sets = Vec::new();
        let mut loads = Vec::new();
        for &workload in &self.workloads.representatives {
            let key_set = self.key_set(workload);
            if !key_sets.contains(&key_set) {
                key_sets.push(key_set);
                loads.push(LoadKind { measure: Measure::Keys, workload });
            }
        }
        evenly_spaced(&loads, MOST_WORKLOADS)
    }

    /// Returns the loads in which keys weigh differently: by their requests, then by their bytes.
    pub fn weighted_loads(&self) -> Vec<LoadKind> {
        let mut loads = Vec::new();
        for measure in [Measure::Requests, Measure::Bytes] {
            let mut measured = Vec::new();
            for &workload in &self.workloads.representatives {
                let load = LoadKind { measure, workload };
                if self.has_load(load) {
                    measured.push(load);
                }
            }
            loads.extend(evenly_spaced(&measured, MOST_WORKLOADS));
        }
        loads
    }

    /// Returns every load that the report shows.
    pub fn loads(&self) -> Vec<LoadKind> {
        let mut loads = self.key_loads();
        loads.extend(self.weighted_loads());
        // The hash space is the same under every workload.
        let space = LoadKind { measure: Measure::Space, workload: 0 };
        if self.has_load(space) {
            loads.push(space);
        }
        loads
    }

    /// Returns a name for a sentence, such as `1,000 keys` or `requests (Zipf 0.99 over 1,000 keys)`.
    pub fn load_name(&self, load: LoadKind) -> String {
        let LoadKind { measure, workload } = load;
        match measure {
            Measure::Space => "the hash space".to_owned(),
            Measure::Keys => self.keys_name(workload),
            _ => {
                let sampled = self.counted_option(workload, "requests", "sampled request");
                let amount = sampled.unwrap_or_else(|| measure.to_string());
                let keys = self.keys_name(workload);
                match self.workload_option(workload, "exponent") {
                    Some(exponent) => format!("{amount} (Zipf {exponent} over {keys})"),
                    None => format!("{amount} (over {keys})"),
                }
            }
        }
    }

    /// Returns the part of a file name that tells loads apart, such as `keys` or `requests2`.
    pub fn load_slug(&self, load: LoadKind) -> String {
        let mut same_measure = self.loads();
        same_measure.retain(|other| other.measure == load.measure);
        match same_measure.iter().position(|&other| other == load) {
            Some(index) if index > 0 => format!("{}{}", load.measure, index + 1),
            _ => load.measure.to_string(),
        }
    }

    /// Returns a workload's count of distinct keys. A folder of the first release lacks it for a file.
    pub fn key_count(&self, workload: usize) -> Option<u64> {
        let of_file = self.report.manifest.keys.get(&self.workloads.specs[workload].to_string());
        of_file.copied().or_else(|| self.workload_option(workload, "keys")?.parse().ok())
    }

    fn keys_name(&self, workload: usize) -> String {
        let Some(keys) = self.counted_option(workload, "keys", "key") else {
            let source = self.workload_option(workload, "path").unwrap_or(&self.workloads.labels[workload]);
            let salted = if self.workload_option(workload, "salt").is_some() { "salted " } else { "" };
            return format!("the {salted}keys of {source}");
        };
        // The template is worth naming only if some workload departs from the default.
        let any_has_template = self.workloads.specs.iter().any(|spec| spec.options.contains_key("key"));
        match self.workload_option(workload, "key") {
            Some(template) if any_has_template => format!("{keys} like {template}"),
            _ => keys,
        }
    }

    fn counted_option(&self, workload: usize, option: &str, noun: &str) -> Option<String> {
        let count = self.workload_option(workload, option)?.parse().ok()?;
        Some(counted(count, noun))
    }

    fn workload_option(&self, workload: usize, option: &str) -> Option<&'a str> {
        sweep::option_value(self.workloads.specs[workload], option, &self.report.manifest.defaults)
    }
}
