//! Which part of an experiment a results folder holds.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shardlab_core::error::{Error, Result, bail};
use shardlab_core::limits;
use shardlab_core::text::{excerpt, grouped};

/// A run part is one of the pieces into which a run is split between machines. It is written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RunPart {
    /// Parts are numbered from 1.
    pub index: u32,
    pub count: u32,
}

impl FromStr for RunPart {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some((index, count)) = text.split_once('/')
            && let (Ok(index), Ok(count)) = (index.trim().parse(), count.trim().parse())
            && (1..=count).contains(&index)
            && count <= limits::SHARDS
        {
            return Ok(Self { index, count });
        }
        bail!(
            "`{}` is not a shard; write I/N, such as 1/4, with I from 1 to N and N at most {}",
            excerpt(text),
            grouped(limits::SHARDS)
        )
    }
}

impl Display for RunPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for RunPart {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<RunPart> for String {
    fn from(shard: RunPart) -> Self {
        shard.to_string()
    }
}
