//! The `capacity` option of schemes that set aside buckets for all the nodes there will ever be.

use crate::error::{Result, bail, error};
use crate::spec::{OptionInfo, Options, option, whole_number};
use crate::text::{excerpt, grouped};

pub(super) const CAPACITY: OptionInfo =
    option("capacity", "1024", "the most nodes there will ever be; 10n is ten times those at the start");

const MOST_BUCKETS: u64 = 10_000_000;

#[derive(Clone, Copy)]
pub(super) enum Capacity {
    Buckets(u64),
    /// This many times the nodes that the cluster starts with.
    PerNode(u64),
}

impl Capacity {
    pub fn from_options(options: &mut Options) -> Result<Self> {
        options.read(CAPACITY.name, |text| match text.trim().strip_suffix(['n', 'N']) {
            Some(times) => {
                let Ok(times) = whole_number(if times.is_empty() { "1" } else { times }, 1..=MOST_BUCKETS)
                else {
                    bail!(
                        "`{}` is not allowed; use a whole multiple of the nodes, such as 10n",
                        excerpt(text)
                    );
                };
                Ok((Self::PerNode(times), format!("{times}n")))
            }
            None => match whole_number(text, 1..=MOST_BUCKETS) {
                Ok(buckets) => Ok((Self::Buckets(buckets), buckets.to_string())),
                Err(cause) => Err(error!("{cause}, or a multiple of the nodes such as 10n")),
            },
        })
    }

    /// Returns the count of buckets for a cluster that starts with this many nodes.
    pub fn buckets_for(self, nodes: usize) -> Result<u32> {
        let buckets = match self {
            Self::Buckets(buckets) => buckets,
            Self::PerNode(times) => times * nodes as u64,
        };
        if buckets > MOST_BUCKETS {
            let buckets = grouped(buckets);
            let most = grouped(MOST_BUCKETS);
            bail!("that is a capacity of {buckets}, over the limit of {most}; use a smaller multiple");
        }
        Ok(buckets as u32)
    }
}
