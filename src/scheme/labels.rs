//! Ring points that are hashes of numbered labels.

use crate::cluster::Node;
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::placement::Arcs;
use crate::template::{Template, push_number};
use crate::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Node,
    Number,
}

/// Labelled points give each node an endless sequence of points. A ring takes the start of each, so
/// a ring with fewer virtual nodes is a larger one without its later points.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LabelledPoints {
    label: Template<Field>,
    first: u64,
    hash: KeyHash,
}

impl LabelledPoints {
    pub fn new(label: &str, first: u64, hash: KeyHash) -> Result<Self> {
        let template = Template::new(label, &[("{node}", Field::Node), ("{i}", Field::Number)]);
        if !template.has(Field::Node) {
            bail!("the label `{}` is the same for every node; put {{node}} in it", excerpt(label));
        }
        Ok(Self { label: template, first, hash })
    }

    /// Whether a node's points differ from each other.
    pub fn is_numbered(&self) -> bool {
        self.label.has(Field::Number)
    }

    /// Builds a ring from each member's index, label and count of points. Of equal points the earlier member's wins.
    pub fn ring<'a>(&self, members: impl Iterator<Item = (u32, &'a str, u64)>) -> Arcs {
        let points =
            members.flat_map(|(index, name, count)| self.of(name, count).map(move |point| (point, index)));
        Arcs::new(points.collect())
    }

    /// Returns the first `count` points of the node with this name.
    pub fn of<'a>(&'a self, name: &'a str, count: u64) -> impl Iterator<Item = u64> + 'a {
        let mut label = Vec::new();
        (self.first..self.first + count).map(move |number| {
            label.clear();
            self.label.render(&mut label, |field, out| match field {
                Field::Node => out.extend_from_slice(name.as_bytes()),
                Field::Number => push_number(out, number),
            });
            self.hash.of(&label)
        })
    }
}

/// Returns a node's count of points: `vnodes` times its weight, rounded, and at least one if it is live.
pub(crate) fn points_for(node: &Node, vnodes: u64) -> u64 {
    if !node.is_live() {
        return 0;
    }
    // Rounding is a call to the maths library, which most nodes can be spared.
    if node.weight == 1.0 { vnodes } else { ((vnodes as f64 * node.weight).round() as u64).max(1) }
}
