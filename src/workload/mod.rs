//! Distinct keys, and how often each is asked for.

mod key_list;
mod keys;
mod popularity;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use key_list::for_each_listed_key;
pub(crate) use keys::KeySource;
pub(crate) use popularity::{Popularity, Skew, Weights};

use crate::error::{Error, Result, unknown};
use crate::files::Files;
use crate::spec::{OptionInfo, Options, Spec, option, whole_number};
use crate::{Trial, limits};

pub(crate) struct WorkloadKind {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
}

const KEYS: OptionInfo = option("keys", "1000000", "how many distinct keys");
const KEY: OptionInfo = option("key", "user:{i}", "a template with {i} (sequential) or {uuid}");
const REQUESTS: OptionInfo =
    option("requests", "", "sample this many requests; else keys weigh their exact odds");

pub(crate) const KINDS: &[WorkloadKind] = &[
    WorkloadKind {
        name: "uniform",
        summary: "every key is equally popular",
        options: &[KEYS, KEY, REQUESTS],
    },
    WorkloadKind {
        name: "zipf",
        summary: "the key of rank j is asked for in proportion to 1 / j^exponent",
        options: &[KEYS, KEY, REQUESTS, option("exponent", "0.99", "the skew, from 0")],
    },
];

/// A set of keys with their popularity. It is parsed from a spec such as
/// `zipf:keys=100000,exponent=1.2`, and prints as its canonical spec.
#[derive(Clone, Debug)]
pub struct Workload {
    spec: Spec,
    keys: KeySource,
    /// `None` where requests would only repeat the keys.
    popularity: Option<Arc<Popularity>>,
}

impl Workload {
    pub(crate) fn from_spec_in(spec: &Spec, files: &Files) -> Result<Self> {
        let Some(kind) = KINDS.iter().find(|kind| kind.name == spec.kind) else {
            return Err(unknown("workload", &spec.kind, KINDS.iter().map(|kind| kind.name)));
        };
        let mut options = Options::new(spec, kind.options, files)?;
        let count = options.integer("keys", 1..=limits::KEYS)?;
        let keys = options.text("key", |template| KeySource::new(template, count))?;
        let requests = options.read("requests", |text| match text {
            "" => Ok((None, String::new())),
            _ => whole_number(text, 1..=limits::REQUESTS).map(|count| (Some(count), count.to_string())),
        })?;
        let exponent = (kind.name == "zipf").then(|| options.number("exponent", 0.0..=1e6)).transpose()?;
        let popularity = (exponent.is_some() || requests.is_some())
            .then(|| Arc::new(Popularity::new(count, exponent.unwrap_or(0.0), requests)));
        Ok(Self { spec: options.into_canonical(), keys, popularity })
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    pub(crate) fn keys(&self) -> &KeySource {
        &self.keys
    }

    pub(crate) fn popularity(&self) -> Option<&Popularity> {
        self.popularity.as_deref()
    }
}

impl FromStr for Workload {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_spec_in(&text.parse()?, &Files::default())
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}

/// One trial's keys, with the request weights of each workload that shares them.
pub(crate) struct Population<'a> {
    keys: &'a KeySource,
    trial: Trial,
    pub weightings: Vec<Weights>,
}

impl<'a> Population<'a> {
    pub fn new(
        keys: &'a KeySource,
        popularities: impl IntoIterator<Item = &'a Popularity>,
        trial: Trial,
    ) -> Self {
        Self { keys, trial, weightings: popularities.into_iter().map(|each| each.weights(trial)).collect() }
    }

    pub fn trial(&self) -> Trial {
        self.trial
    }

    /// A value for each key, in the order of the weights.
    ///
    /// The weights go by rank and are shared between trials; it is the keys that are shuffled.
    pub fn map<T>(&self, mut value: impl FnMut(&[u8]) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.keys.count() as usize);
        self.keys.for_each(self.trial, |key| values.push(value(key)));
        if !self.weightings.is_empty() {
            popularity::shuffle_into_ranks(&mut values, self.trial);
        }
        values
    }
}
