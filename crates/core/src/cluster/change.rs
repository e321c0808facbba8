//! Changes to a cluster, as users write them.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::count::Count;
use super::who::{Among, Order, Who};
use super::{Cluster, Step, check_weight};
use crate::error::{Error, Result, bail, unknown};
use crate::text::excerpt;
use crate::trial::Trial;

const FORMS: &str = "add:K, add:K=W, remove:WHO, replace:WHO, reweight:WHO=W, fail:WHO, fail-zone:ZONE, \
                     recover:WHO or set:OPTION=VALUE";
const VERBS: [&str; 8] = ["add", "remove", "replace", "reweight", "fail", "fail-zone", "recover", "set"];

/// A change to a deployment: `add:K`, `add:K=W`, `remove:WHO`, `replace:WHO`, `reweight:WHO=W`,
/// `fail:WHO`, `fail-zone:ZONE`, `recover:WHO`, `recover:all` or `set:OPTION=VALUE`.
///
/// WHO is a node's name, `first`, `middle`, `last`, `busiest` or `random`. Several nodes are `K@first`,
/// `K@last` or `K@random`. K is a count, or a percentage of the nodes that there were before any change.
#[derive(Clone, Debug, PartialEq)]
pub struct Change(Action);

/// An action is what a change does. Its WHO stays text, since a node may be named like any of the forms.
#[derive(Clone, Debug, PartialEq)]
enum Action {
    Add { count: Count, weight: f64 },
    Remove(String),
    Replace(String),
    Reweight(String, f64),
    Fail(String),
    FailZone(String),
    Recover(String),
    Set { option: String, value: String },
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
            "recover" => Action::Recover(target.to_owned()),
            "set" => match target.split_once('=') {
                Some((_, value)) if value.split_once(',').is_some_and(|(_, rest)| rest.contains('=')) => {
                    bail!("`set` takes one option; write a change for each")
                }
                Some((option, value)) => {
                    Action::Set { option: option.trim().to_owned(), value: value.trim().to_owned() }
                }
                None => bail!("`{}` has no new value; write it like set:vnodes=200", excerpt(text)),
            },
            verb => return Err(unknown("change", verb, VERBS)),
        };
        Ok(Self(action))
    }
}

fn parse_count(text: &str) -> Result<Count> {
    match text.parse() {
        Ok(count) => Ok(count),
        Err(cause) if text.contains(['%', ',']) => Err(cause),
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
            Action::Recover(who) => write!(f, "recover:{who}"),
            Action::Set { option, value } => write!(f, "set:{option}={value}"),
        }
    }
}

impl Change {
    /// Finds the nodes that the change names. `busiest` is the node with most keys, if that is known.
    #[doc(hidden)]
    pub fn resolve(&self, cluster: &Cluster, busiest: Option<usize>, trial: Trial) -> Result<Step> {
        let find = |who: &str, among| Who::read(who, cluster)?.nodes(among, cluster, busiest, trial);
        Ok(match &self.0 {
            &Action::Add { count, weight } => Step::Add { count: count.on(cluster), weight },
            Action::Remove(who) => Step::Remove(find(who, Among::All)?.into()),
            Action::Replace(who) => Step::Replace(find(who, Among::All)?.into()),
            Action::Reweight(who, weight) => match find(who, Among::All)?[..] {
                [node] => Step::Reweight(node, *weight),
                _ => bail!("`reweight` takes one node; write a change for each"),
            },
            Action::Fail(who) => Step::Fail(find(who, Among::Up)?.into()),
            Action::FailZone(zone) => Step::FailZone(zone.clone()),
            Action::Recover(who) => Step::Recover(recovering(who, cluster, busiest, trial)?.into()),
            Action::Set { option, value } => Step::Set { option: option.clone(), value: value.clone() },
        })
    }

    fn who(&self) -> Option<&str> {
        match &self.0 {
            Action::Remove(who)
            | Action::Replace(who)
            | Action::Reweight(who, _)
            | Action::Fail(who)
            | Action::Recover(who) => Some(who),
            Action::Add { .. } | Action::FailZone(_) | Action::Set { .. } => None,
        }
    }

    /// Whether the keys must be counted before the change's node can be found.
    #[doc(hidden)]
    pub fn names_the_busiest(&self, cluster: &Cluster) -> bool {
        self.who().is_some_and(|who| who == "busiest" && matches!(Who::read(who, cluster), Ok(Who::Busiest)))
    }
}

impl Change {
    #[doc(hidden)]
    pub fn is_failure(&self) -> bool {
        matches!(self.0, Action::Fail(_) | Action::FailZone(_))
    }

    /// Whether the change picks other nodes in each trial.
    #[doc(hidden)]
    pub fn is_random(&self, cluster: &Cluster) -> bool {
        self.who().is_some_and(|who| matches!(Who::read(who, cluster), Ok(Who::Several(_, Order::Random))))
    }

    /// Returns the change with the first nodes in place of random ones.
    #[doc(hidden)]
    pub fn without_chance(&self, cluster: &Cluster) -> Self {
        let mut change = self.clone();
        if let Action::Remove(who)
        | Action::Replace(who)
        | Action::Reweight(who, _)
        | Action::Fail(who)
        | Action::Recover(who) = &mut change.0
            && let Ok(Who::Several(count, Order::Random)) = Who::read(who, cluster)
        {
            *who = format!("{count}@first");
        }
        change
    }

    /// Whether nodes that all have weight 1 still do afterwards.
    #[doc(hidden)]
    pub fn keeps_weights_of_one(&self) -> bool {
        match self.0 {
            Action::Add { weight, .. } | Action::Reweight(_, weight) => weight == 1.0,
            _ => true,
        }
    }

    /// Returns the option and the value of a `set`.
    #[doc(hidden)]
    pub fn setting(&self) -> Option<(&str, &str)> {
        match &self.0 {
            Action::Set { option, value } => Some((option, value)),
            _ => None,
        }
    }

    /// Returns how many nodes the change adds to the list, less those that it removes, without making it.
    #[doc(hidden)]
    pub fn growth(&self, start: &Cluster) -> isize {
        match &self.0 {
            Action::Add { count, .. } => count.on(start) as isize,
            Action::Remove(who) => match Who::read(who, start) {
                Ok(Who::Several(count, _)) => -(count.on(start) as isize),
                _ => -1,
            },
            _ => 0,
        }
    }
}

/// Returns the nodes that `recover:WHO` brings back. There `first` and `last` are of those that are down.
fn recovering(who: &str, cluster: &Cluster, busiest: Option<usize>, trial: Trial) -> Result<Vec<usize>> {
    let down = Among::Down.nodes_of(cluster);
    if down.is_empty() {
        bail!("no node is down, so none can recover; let one fail first");
    }
    let is_name = cluster.nodes.iter().any(|node| node.name == who || node.alias.as_deref() == Some(who));
    let nodes = match who {
        "all" if !is_name => latest_failure_first(cluster, down),
        "first" if !is_name => vec![down[0]],
        "last" if !is_name => vec![down[down.len() - 1]],
        _ => Who::read(who, cluster)?.nodes(Among::Down, cluster, busiest, trial)?,
    };
    if let Some(node) = nodes.iter().map(|&index| &cluster.nodes[index]).find(|node| node.up) {
        bail!("`{}` is not down; name a node that is, or write recover:all", excerpt(&node.name));
    }
    Ok(nodes)
}

/// In this order a scheme that hands out its latest free bucket gives each node its own back.
fn latest_failure_first(cluster: &Cluster, mut down: Vec<usize>) -> Vec<usize> {
    let mut turn_of = vec![usize::MAX; cluster.len()];
    for (turn, &node) in cluster.past.failures.iter().rev().enumerate() {
        turn_of[node as usize] = turn;
    }
    down.sort_by_key(|&node| turn_of[node]);
    down
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::{Node, Transition};

    fn cluster_of(names: &str) -> Cluster {
        Cluster::new(names.split(' ').map(Node::new).collect()).unwrap()
    }

    /// Makes each change in turn, and lists the nodes that are left, with `!` after those that are down.
    fn after(names: &str, changes: &str) -> Result<String> {
        let mut cluster = cluster_of(names);
        for change in changes.split(' ') {
            cluster = Transition::of_change(&cluster, &change.parse()?, None, Trial::default())?.after;
        }
        let shown =
            cluster.nodes().iter().map(|node| format!("{}{}", node.name, if node.up { "" } else { "!" }));
        Ok(shown.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn middle_rounds_down_and_names_may_hold_colons() {
        let cluster = cluster_of("a:1 b:1 c:1 d:1 e:1");
        let step =
            |text: &str| text.parse::<Change>().unwrap().resolve(&cluster, None, Trial::default()).unwrap();
        assert_eq!(step("remove:middle"), Step::Remove([2].into()));
        assert_eq!(step("reweight:d:1=0.5"), Step::Reweight(3, 0.5));
    }

    #[test]
    fn several_nodes_are_counted_from_the_start() {
        for (changes, left) in [
            ("remove:2@first", "c d e f g h i j"),
            ("remove:30%@last remove:30%@last", "a b c d"),
            ("remove:15%@last remove:1%@first", "b c d e f g h"),
            ("fail:2@last fail:2@last", "a b c d e f g! h! i! j!"),
            ("fail:c fail:e fail:g recover:first recover:last", "a b c d e! f g h i j"),
            ("fail:8@first remove:random recover:all remove:last", "a b c d e f g h"),
            ("fail:5@random recover:all", "a b c d e f g h i j"),
        ] {
            assert_eq!(after("a b c d e f g h i j", changes).unwrap(), left, "{changes}");
        }
        assert_eq!(after("a b c d", "add:50% add:50%").unwrap().split(' ').count(), 8);
    }

    #[test]
    fn random_nodes_are_the_same_together_as_one_by_one() {
        for verb in ["remove", "fail"] {
            let one_by_one = format!("{verb}:random {verb}:random {verb}:random");
            assert_eq!(
                after("a b c d e f g h", &format!("{verb}:3@random")),
                after("a b c d e f g h", &one_by_one)
            );
        }
    }

    #[test]
    fn a_name_wins_over_every_form() {
        assert_eq!(after("a random 2@last b", "remove:random remove:2@last").unwrap(), "a b");
        assert_eq!(after("all b c", "fail:all fail:b recover:all").unwrap(), "all b! c");
    }

    #[test]
    fn what_cannot_be_done_is_refused_with_its_cause() {
        for (changes, cause) in [
            ("remove:4@first", "4 nodes, of 3 in the cluster"),
            ("remove:100%@last", "no live node"),
            ("fail:a fail:3@first", "of 2 that are up"),
            ("fail:a remove:3@random", "of 2 that are live"),
            ("set:vnodes=10,hash=md5", "one option"),
            ("remove:0%@last", "above 0"),
            ("remove:2@middle", "first, last, random"),
            ("recover:all", "no node is down"),
            ("fail:a recover:b", "`b` is not down"),
            ("reweight:2@first=2", "takes one node"),
            ("set:vnodes", "no new value"),
        ] {
            let message = after("a b c", changes).unwrap_err().to_string();
            assert!(message.contains(cause), "{changes}: {message}");
        }
    }
}
