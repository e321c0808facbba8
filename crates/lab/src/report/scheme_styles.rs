//! Each scheme's colour and marker. They follow from its spec, so they are the same in every chart unless another
//! curve there looks too much alike.

use shardlab_core::spec::Spec;
use shardlab_render::chart::{Shape, Style};
use xxhash_rust::xxh3::xxh3_64;

use super::data::Data;
use super::sweep::Defaults;

/// More curves than this could not be told apart.
pub(super) const MOST_CURVES: usize = 12;

/// Kinds of like colour have unlike markers, so that they stay apart in grey and under colour blindness.
const LOOKS: [(&str, u32, Shape); 27] = [
    ("modulo", 0xd55e00, Shape::Square),
    ("ring", 0x0072b2, Shape::Circle),
    ("slots", 0x009e73, Shape::Up),
    ("jump", 0xcc79a7, Shape::Diamond),
    ("jumpback", 0xe69f00, Shape::Down),
    ("flip", 0x56b4e9, Shape::Plus),
    ("power", 0x332288, Shape::Cross),
    ("binomial", 0x882255, Shape::Star),
    ("anchor", 0x999933, Shape::Left),
    ("dx", 0x6b4226, Shape::Right),
    ("memento", 0x9b30d0, Shape::Up),
    ("rendezvous", 0x555555, Shape::Diamond),
    ("local-rendezvous", 0x44bbaa, Shape::Cross),
    ("maglev", 0x7cb518, Shape::Plus),
    ("multiprobe", 0xee6677, Shape::Left),
    ("bounded", 0x114b5f, Shape::Down),
    ("redis-cluster", 0xc1121f, Shape::Cross),
    ("jedis", 0xddaa33, Shape::Right),
    ("twemproxy", 0x3a86ff, Shape::Up),
    ("libmemcached", 0x117733, Shape::Circle),
    ("spymemcached", 0xb5179e, Shape::Square),
    ("nginx", 0x2dc653, Shape::Diamond),
    ("haproxy", 0x003f88, Shape::Plus),
    ("envoy-ring", 0xff7b00, Shape::Star),
    ("envoy-maglev", 0x8d6e63, Shape::Left),
    ("kafka", 0x00b4d8, Shape::Down),
    ("table", 0x8a8a8a, Shape::Right),
];
/// Any other kind, such as a registered one, gets one of these by the hash of its name.
const OTHER_COLOURS: [u32; 5] = [0x111111, 0xff1493, 0x00696f, 0x6a5acd, 0x7f5500];

impl Data<'_> {
    /// Returns the style of each of the schemes that share a chart.
    pub fn styles_of_specs<'s>(&self, specs: impl IntoIterator<Item = &'s Spec>) -> Vec<Style> {
        let specs: Vec<_> = specs.into_iter().collect();
        // A scheme at its defaults has the first right to its look.
        let mut order: Vec<usize> = (0..specs.len()).collect();
        order.sort_by_key(|&index| !specs[index].options.is_empty());
        let mut chosen: Vec<Style> = Vec::new();
        for &index in &order {
            let (colour, shape) = look_of(&specs[index].kind);
            let own =
                Style::measured(colour, shape).shaded(shade(specs[index], &self.report.manifest.defaults));
            chosen.push(if specs.len() <= MOST_CURVES { own.apart_from(&chosen) } else { own });
        }
        let mut styles: Vec<_> = order.into_iter().zip(chosen).collect();
        styles.sort_by_key(|&(index, _)| index);
        styles.into_iter().map(|(_, style)| style).collect()
    }

    pub fn styles_of(&self, schemes: &[usize]) -> Vec<Style> {
        self.styles_of_specs(schemes.iter().map(|&scheme| self.schemes.specs[scheme]))
    }
}

fn pick<T: Copy>(choices: &[T], text: &str) -> T {
    choices[(xxh3_64(text.as_bytes()) % choices.len() as u64) as usize]
}

fn look_of(kind: &str) -> (u32, Shape) {
    match LOOKS.iter().find(|(name, ..)| *name == kind) {
        Some(&(_, colour, shape)) => (colour, shape),
        None => (pick(&OTHER_COLOURS, kind), pick(&Shape::ALL, &format!("the marker of {kind}"))),
    }
}

/// A number below its default makes the colour paler, and one above it darker. Any other option does either.
fn shade(spec: &Spec, defaults: &Defaults) -> f64 {
    let positive = |text: &String| text.parse::<f64>().ok().filter(|value| value.is_normal() && *value > 0.0);
    let mut shade = 0.0;
    for (option, value) in &spec.options {
        let default = defaults.get(&spec.kind).and_then(|of_kind| of_kind.get(option));
        shade += match positive(value).zip(default.and_then(positive)) {
            Some((value, default)) => {
                let decades = value.log10() - default.log10();
                0.1 * decades.signum() + 0.18 * decades
            }
            None => pick(&[-0.25, -0.12, 0.15, 0.3], value),
        };
    }
    shade.clamp(-0.5, 0.55)
}
