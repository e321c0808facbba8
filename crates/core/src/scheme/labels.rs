//! Ring points that are hashes of numbered labels.

use md5::{Digest, Md5};

use crate::cluster::Node;
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::hash::standard::little_endian;
use crate::placement::Arcs;
use crate::template::{Template, push_number};
use crate::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Node,
    /// The name, less memcached's own port.
    Host,
    Number,
    Nul,
    /// The node's previous point, as four little-endian bytes.
    Previous,
}

const FIELDS: [(&str, Field); 5] = [
    ("{node}", Field::Node),
    ("{host}", Field::Host),
    ("{i}", Field::Number),
    ("{nul}", Field::Nul),
    ("{previous}", Field::Previous),
];

/// A point hash turns a label into points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointHash {
    One(KeyHash),
    /// This many points of 32 bits are cut from each MD5. Ketama cuts all four.
    Md5Words(u64),
}

impl From<KeyHash> for PointHash {
    fn from(hash: KeyHash) -> Self {
        Self::One(hash)
    }
}

/// Labelled points give each node an endless sequence of points. A ring takes the start of each, so
/// a ring with fewer virtual nodes is a larger one without its later points.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledPoints {
    label: Template<Field>,
    first: u64,
    hash: PointHash,
}

/// Returns `host:port`, or `host` alone on memcached's own port.
pub(crate) fn without_memcached_port(name: &str) -> &str {
    name.strip_suffix(":11211").unwrap_or(name)
}

impl LabelledPoints {
    pub fn new(label: &str, first: u64, hash: impl Into<PointHash>) -> Result<Self> {
        let template = Template::new(label, &FIELDS);
        if !template.has(Field::Node) && !template.has(Field::Host) {
            bail!("the label `{}` is the same for every node; put {{node}} in it", excerpt(label));
        }
        Ok(Self { label: template, first, hash: hash.into() })
    }

    /// Returns ketama's points: digest i of a node is the MD5 of `NAME-i`.
    pub fn ketama() -> Self {
        Self { label: Template::new("{node}-{i}", &FIELDS), first: 0, hash: PointHash::Md5Words(4) }
    }

    /// Whether a node's labels differ from each other.
    pub fn is_numbered(&self) -> bool {
        self.label.has(Field::Number) || self.label.has(Field::Previous)
    }

    pub fn points_per_label(&self) -> u64 {
        match self.hash {
            PointHash::One(_) => 1,
            PointHash::Md5Words(words) => words,
        }
    }

    /// How many values a point can take.
    pub fn space(&self) -> u128 {
        match self.hash {
            PointHash::One(hash) => hash.space(),
            PointHash::Md5Words(_) => 1 << 32,
        }
    }

    /// Builds a ring from each member's index, label and count of points. Of equal points the earlier member's wins.
    pub fn ring<'a>(&self, members: impl Iterator<Item = (u32, &'a str, u64)>) -> Arcs {
        Arcs::new(self.of_members(members))
    }

    /// Returns the points of each member in turn, each with its member's index.
    pub fn of_members<'a>(&self, members: impl Iterator<Item = (u32, &'a str, u64)>) -> Vec<(u64, u32)> {
        let mut points = Vec::new();
        for (index, name, count) in members {
            points.extend(self.of(name, count).map(|point| (point, index)));
        }
        points
    }

    /// Returns the first `count` points of the node with this name.
    pub fn of<'a>(&'a self, name: &'a str, count: u64) -> impl Iterator<Item = u64> + 'a {
        let mut label = Vec::new();
        let mut digest = [0; 16];
        let mut point = 0;
        (0..count).map(move |place| {
            point = match self.hash {
                PointHash::One(hash) => hash.of(self.render(&mut label, name, place, point)),
                PointHash::Md5Words(words) => {
                    let word = (place % words) as usize;
                    if word == 0 {
                        digest = Md5::digest(self.render(&mut label, name, place / words, point)).into();
                    }
                    little_endian(&digest[4 * word..][..4])
                }
            };
            point
        })
    }

    /// Writes the label that follows `earlier` others of its node.
    #[inline]
    fn render<'a>(&self, label: &'a mut Vec<u8>, name: &str, earlier: u64, previous_point: u64) -> &'a [u8] {
        label.clear();
        self.label.render(label, |field, out| match field {
            Field::Node => out.extend_from_slice(name.as_bytes()),
            Field::Host => out.extend_from_slice(without_memcached_port(name).as_bytes()),
            Field::Number => push_number(out, self.first + earlier),
            Field::Nul => out.push(0),
            Field::Previous => out.extend_from_slice(&(previous_point as u32).to_le_bytes()),
        });
        label
    }
}

/// Returns a node's count of points: `vnodes` times its weight, rounded, and at least one if it is live.
pub fn points_for(node: &Node, vnodes: u64) -> u64 {
    if !node.is_live() {
        return 0;
    }
    // Rounding is a call to the maths library, which most nodes can be spared.
    if node.weight == 1.0 { vnodes } else { ((vnodes as f64 * node.weight).round() as u64).max(1) }
}
