//! Ring points that are hashes of numbered labels.

use std::ops::Range;

use crate::cluster::Node;
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::hash::standard::{md5_digest, md5_digests};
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

/// Labels are hashed up to this many at a time, unless a node has too few to fill a vector.
const BLOCK: u64 = 256;
const FEWEST_IN_BLOCK: u64 = 10;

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
            points.extend(self.of(name, count).into_iter().map(|point| (point, index)));
        }
        points
    }

    /// Returns the first `count` points of the node with this name.
    pub fn of(&self, name: &str, count: u64) -> Vec<u64> {
        let labels = count.div_ceil(self.points_per_label());
        let mut points = Vec::with_capacity((labels * self.points_per_label()) as usize);
        if labels < FEWEST_IN_BLOCK || self.label.has(Field::Previous) {
            self.push_one_by_one(name, labels, &mut points);
        } else {
            for start in (0..labels).step_by(BLOCK as usize) {
                self.push_block(name, start..labels.min(start + BLOCK), &mut points);
            }
        }
        points.truncate(count as usize);
        points
    }

    /// This is the plain definition of the points of a node's first `labels`.
    fn push_one_by_one(&self, name: &str, labels: u64, points: &mut Vec<u64>) {
        let mut label = Vec::new();
        for earlier in 0..labels {
            label.clear();
            let previous_point = points.last().copied().unwrap_or(0);
            self.render(&mut label, name, self.first + earlier, previous_point, |_| {});
            match self.hash {
                PointHash::One(hash) => points.push(hash.of(&label)),
                PointHash::Md5Words(words) => {
                    points.extend(words_of(md5_digest(&label), words));
                }
            }
        }
    }

    /// Writes some labels and then hashes them together. Nine in ten are the one before with another last digit.
    fn push_block(&self, name: &str, places: Range<u64>, points: &mut Vec<u64>) {
        let count = (places.end - places.start) as usize;
        let mut text = Vec::with_capacity(count * (self.label.text_len() + name.len()));
        let mut ends = Vec::with_capacity(count);
        let (mut label, mut last_digits) = (Vec::new(), Vec::new());
        for number in self.first + places.start..self.first + places.end {
            if text.is_empty() || number % 10 == 0 {
                label.clear();
                last_digits.clear();
                self.render(&mut label, name, number, 0, |place| last_digits.push(place));
            }
            let start = text.len();
            text.extend_from_slice(&label);
            for place in &last_digits {
                text[start + place] = b'0' + (number % 10) as u8;
            }
            ends.push(text.len());
        }
        let mut start = 0;
        let labels: Vec<_> = ends.iter().map(|&end| &text[std::mem::replace(&mut start, end)..end]).collect();
        match self.hash {
            PointHash::One(hash) => {
                let done = points.len();
                points.resize(done + count, 0);
                hash.of_all(&labels, &mut points[done..]);
            }
            PointHash::Md5Words(words) => {
                for digest in md5_digests(&labels) {
                    points.extend(words_of(digest, words));
                }
            }
        }
    }

    /// Appends a label. `on_number` is told the place of each `{i}`'s last digit.
    #[inline]
    fn render(
        &self,
        label: &mut Vec<u8>,
        name: &str,
        number: u64,
        previous_point: u64,
        mut on_number: impl FnMut(usize),
    ) {
        self.label.render(label, |field, out| match field {
            Field::Node => out.extend_from_slice(name.as_bytes()),
            Field::Host => out.extend_from_slice(without_memcached_port(name).as_bytes()),
            Field::Number => {
                push_number(out, number);
                on_number(out.len() - 1);
            }
            Field::Nul => out.push(0),
            Field::Previous => out.extend_from_slice(&(previous_point as u32).to_le_bytes()),
        });
    }
}

/// Returns the first words of 32 bits of a digest.
fn words_of(digest: u128, words: u64) -> impl Iterator<Item = u64> {
    (0..words).map(move |word| u64::from((digest >> (32 * word)) as u32))
}

/// Returns a node's count of points: `vnodes` times its weight, rounded, and at least one if it is live.
pub fn points_for(node: &Node, vnodes: u64) -> u64 {
    if !node.is_live() {
        return 0;
    }
    // Rounding is a call to the maths library, which most nodes can be spared.
    if node.weight == 1.0 { vnodes } else { ((vnodes as f64 * node.weight).round() as u64).max(1) }
}

#[test]
fn labels_in_blocks_give_the_points_of_those_made_one_by_one() {
    use crate::hash::HashFunction;
    let functions = HashFunction::all().iter().map(|&function| PointHash::One(KeyHash::new(function)));
    let long_name = "n".repeat(51);
    for hash in functions.chain([PointHash::Md5Words(3), PointHash::Md5Words(4)]) {
        for (label, first, name) in
            [("{node}#{i}", 1, "a:1"), ("{i}{host}{nul}{i}", 887, "b:11211"), ("{node}-{i}", 0, &long_name)]
        {
            let source = LabelledPoints::new(label, first, hash).unwrap();
            let mut plain = Vec::new();
            source.push_one_by_one(name, 1003, &mut plain);
            assert!(source.of(name, 1003) == plain[..1003], "{hash:?}, {label}");
        }
    }
}
