//! Changes to a cluster, as users write them.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{Cluster, check_weight};
use crate::error::{Error, Result, bail, error, unknown};
use crate::limits;
use crate::spec::whole_number;
use crate::text::excerpt;

const FORMS: &str = "add:K, add:K=W, remove:WHO, replace:WHO, reweight:WHO=W, fail:WHO or fail-zone:ZONE";
const VERBS: [&str; 6] = ["add", "remove", "replace", "reweight", "fail", "fail-zone"];

/// A change to a cluster: `add:K`, `add:K=W`, `remove:WHO`, `replace:WHO`, `reweight:WHO=W`,
/// `fail:WHO` or `fail-zone:ZONE`. WHO is a node's name, `first`, `middle`, `last` or `busiest`.
#[derive(Clone, Debug, PartialEq)]
pub struct Change(Action<String>);

/// A step is a change whose node has been found, and is named by its index before the change.
pub(crate) type Step = Action<usize>;

/// An action is what a change does. `Who` is how it names a node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action<Who> {
    Add {
        count: usize,
        weight: f64,
    },
    Remove(Who),
    Replace(Who),
    Reweight(Who, f64),
    Fail(Who),
    FailZone(String),
    /// Any other list of nodes takes the place of this one. No [`Change`] spells it.
    Relist,
}

impl<Who> Action<Who> {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Fail(_) | Self::FailZone(_))
    }
}

impl FromStr for Change {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((verb, target)) = text.split_once(':').filter(|(_, target)| !target.trim().is_empty())
        else {
            bail!("`{}` is not a change; write {FORMS}", excerpt(text));
        };
        let target = target.trim();
        let action = match verb.trim() {
            "add" => {
                let (count, weight) = target.rsplit_once('=').unwrap_or((target, "1"));
                Action::Add { count: parse_count(count)?, weight: parse_weight(weight)? }
            }
            "remove" => Action::Remove(target.to_owned()),
            "replace" => Action::Replace(target.to_owned()),
            "reweight" => match target.rsplit_once('=') {
                Some((who, weight)) => Action::Reweight(who.trim().to_owned(), parse_weight(weight)?),
                None => bail!("`{}` has no new weight; write it like reweight:first=2", excerpt(text)),
            },
            "fail" => Action::Fail(target.to_owned()),
            "fail-zone" => Action::FailZone(target.to_owned()),
            verb => return Err(unknown("change", verb, VERBS)),
        };
        Ok(Self(action))
    }
}

fn parse_count(text: &str) -> Result<usize> {
    match whole_number(text, 1..=limits::NODES as u64) {
        Ok(count) => Ok(count as usize),
        Err(cause) => bail!("{cause}. To name a new node, give `diff` an edited copy of the file"),
    }
}

fn parse_weight(text: &str) -> Result<f64> {
    match text.trim().parse() {
        Ok(weight) => check_weight(weight),
        Err(_) => bail!("weight `{}` is not a number; write one such as 2", excerpt(text)),
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Action::Add { count, weight: 1.0 } => write!(f, "add:{count}"),
            Action::Add { count, weight } => write!(f, "add:{count}={weight}"),
            Action::Remove(who) => write!(f, "remove:{who}"),
            Action::Replace(who) => write!(f, "replace:{who}"),
            Action::Reweight(who, weight) => write!(f, "reweight:{who}={weight}"),
            Action::Fail(who) => write!(f, "fail:{who}"),
            Action::FailZone(zone) => write!(f, "fail-zone:{zone}"),
            Action::Relist => f.write_str("another list"),
        }
    }
}

impl Change {
    /// Finds the node that the change names. `busiest` is the node with most keys, if that is known.
    pub(crate) fn resolve(&self, cluster: &Cluster, busiest: Option<usize>) -> Result<Step> {
        Ok(match &self.0 {
            &Action::Add { count, weight } => Step::Add { count, weight },
            Action::Remove(who) => Step::Remove(find(who, cluster, busiest)?),
            Action::Replace(who) => Step::Replace(find(who, cluster, busiest)?),
            Action::Reweight(who, weight) => Step::Reweight(find(who, cluster, busiest)?, *weight),
            Action::Fail(who) => Step::Fail(find(who, cluster, busiest)?),
            Action::FailZone(zone) => Step::FailZone(zone.clone()),
            Action::Relist => Step::Relist,
        })
    }

    /// Whether the keys must be counted before the change's node can be found.
    pub(crate) fn names_the_busiest(&self, cluster: &Cluster) -> bool {
        match &self.0 {
            Action::Remove(who) | Action::Replace(who) | Action::Reweight(who, _) | Action::Fail(who) => {
                who == "busiest" && cluster.nodes.iter().all(|node| node.name != *who)
            }
            Action::Add { .. } | Action::FailZone(_) | Action::Relist => false,
        }
    }

    #[cfg(feature = "experiments")]
    pub(crate) fn is_failure(&self) -> bool {
        self.0.is_failure()
    }
}

/// A node's name wins over the words for a position, and those win over an alias.
fn find(who: &str, cluster: &Cluster, busiest: Option<usize>) -> Result<usize> {
    if let Some(index) = cluster.nodes.iter().position(|node| node.name == who) {
        return Ok(index);
    }
    match who {
        "first" => Ok(0),
        "middle" => Ok(cluster.len() / 2),
        "last" => Ok(cluster.len() - 1),
        "busiest" => busiest.ok_or_else(|| error!("`busiest` needs keys to go by; name the node instead")),
        _ => cluster.nodes.iter().position(|node| node.alias.as_deref() == Some(who)).ok_or_else(|| {
            let (who, example) = (excerpt(who), excerpt(&cluster.nodes[0].name));
            error!(
                "no node is named `{who}`; use a name such as `{example}`, or first, middle, last or busiest"
            )
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Node;

    #[test]
    fn middle_rounds_down_and_names_may_hold_colons() {
        let cluster = Cluster::new(["a:1", "b:1", "c:1", "d:1", "e:1"].map(Node::new).to_vec()).unwrap();
        let step = |text: &str| text.parse::<Change>().unwrap().resolve(&cluster, None).unwrap();
        assert_eq!(step("remove:middle"), Step::Remove(2));
        assert_eq!(step("reweight:d:1=0.5"), Step::Reweight(3, 0.5));
    }
}
