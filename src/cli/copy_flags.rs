//! The flags that ask for several copies of each key.

use clap::{Args, ValueEnum};

use crate::error::{Context, Result, bail};
use crate::scheme::{Deployment, Replication, Spread};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Domain {
    Node,
    Zone,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct CopyFlags {
    /// Keep this many copies of each key, the first included; a system with copies of its own needs no flag
    #[arg(long, value_name = "R", value_parser = clap::value_parser!(u8).range(1..=16))]
    replicas: Option<u8>,
    /// Whether the copies go to distinct nodes or distinct zones [default: node]
    #[arg(long, value_name = "node|zone", value_enum, ignore_case = true, hide_possible_values = true)]
    replicas_by: Option<Domain>,
}

impl CopyFlags {
    pub fn asks_for_several(&self) -> bool {
        self.replicas.is_some_and(|copies| copies > 1)
    }

    pub fn is_given(&self) -> bool {
        self.replicas.is_some() || self.replicas_by.is_some()
    }

    /// Returns the deployment with the copies that the flags ask for, or refuses flags that disagree with its own.
    pub fn apply(&self, deployment: Deployment) -> Result<Deployment> {
        let (scheme, by_zone) = (deployment.scheme().clone(), self.replicas_by == Some(Domain::Zone));
        let has_zones = deployment.cluster().nodes().iter().any(|node| node.zone.is_some());
        if by_zone && !has_zones {
            bail!("--replicas-by zone needs zones; give a nodes file with a `zone` column");
        }
        if let Some(own) = scheme.properties().own_copies {
            if let Some(copies) = self.replicas.filter(|&copies| usize::from(copies) != own.count) {
                bail!(
                    "--replicas {copies} disagrees with `{scheme}`, whose `rf` is {}; leave the flag out, and set `rf` to change that",
                    own.count
                );
            }
            let own_by_zone = has_zones && own.spread != Spread::Nodes;
            if self.replicas_by.is_some() && by_zone != own_by_zone {
                let domains = if own_by_zone { "zones" } else { "nodes" };
                bail!(
                    "--replicas-by disagrees with `{scheme}`, which spreads its copies over {domains}; leave the flag out"
                );
            }
            return Ok(deployment);
        }
        match self.replicas {
            None if self.replicas_by.is_some() => {
                bail!("--replicas-by does nothing without --replicas; add that")
            }
            None | Some(1) => Ok(deployment),
            Some(copies) => deployment
                .with_replication(Replication { copies: copies.into(), by_zone })
                .at(format_args!("--replicas {copies} under `{scheme}`")),
        }
    }
}
