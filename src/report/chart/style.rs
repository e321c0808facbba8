//! Colours, dashes and markers.

use plotters::style::RGBColor;

pub(super) const INK: RGBColor = RGBColor(0x1a, 0x1a, 0x1a);
pub(super) const MUTED: RGBColor = RGBColor(0x5c, 0x5c, 0x5c);
pub(super) const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);

pub(crate) const PALETTE_SIZE: usize = 8;

/// Okabe and Ito's colours, then two of Tol's; all stay apart under common colour blindness.
const PALETTE: [RGBColor; PALETTE_SIZE] = [
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x88, 0x22, 0x55),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dash {
    Solid,
    /// The lengths of a dash and of the gap after it.
    Broken(f64, f64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    pub(super) colour: RGBColor,
    pub(super) width: f64,
    pub(super) dash: Dash,
    /// The corners of the marker, or none for a plain line. Shapes tell series apart in grey too.
    pub(super) marker: Option<&'static [(f64, f64)]>,
}

const MARKERS: [&[(f64, f64)]; 5] = [
    &[(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    &[
        (1.0, 0.41),
        (0.41, 1.0),
        (-0.41, 1.0),
        (-1.0, 0.41),
        (-1.0, -0.41),
        (-0.41, -1.0),
        (0.41, -1.0),
        (1.0, -0.41),
    ],
    &[(0.0, -1.25), (1.15, 0.8), (-1.15, 0.8)],
    &[(0.0, -1.25), (1.25, 0.0), (0.0, 1.25), (-1.25, 0.0)],
    &[(0.0, 1.25), (1.15, -0.8), (-1.15, -0.8)],
];

impl Style {
    pub const THEORY: Self = Self { colour: INK, width: 1.0, dash: Dash::Broken(5.0, 3.0), marker: None };
    pub const THEORY_RMS: Self = Self { dash: Dash::Broken(10.0, 3.0), ..Self::THEORY };
    /// For what no scheme can beat.
    pub const BOUND: Self = Self { colour: INK, width: 1.4, dash: Dash::Broken(1.5, 3.0), marker: None };

    pub fn numbered(number: usize) -> Self {
        let (colour, marker) = (PALETTE[number % PALETTE_SIZE], MARKERS[number % MARKERS.len()]);
        Self { colour, width: 1.8, dash: Dash::Solid, marker: Some(marker) }
    }

    /// A short upright stroke, for theory beside a marker.
    pub const THEORY_TICK: Self =
        Self { marker: Some(&[(-0.15, -1.9), (0.15, -1.9), (0.15, 1.9), (-0.15, 1.9)]), ..Self::THEORY };

    /// For areas: past the palette its colours come again, paler, then darker.
    pub fn filled(number: usize) -> Self {
        let style = Self::numbered(number);
        let colour = match number / PALETTE_SIZE % 3 {
            0 => style.colour,
            1 => blend(style.colour, RGBColor(255, 255, 255), 0.6),
            _ => blend(style.colour, INK, 0.55),
        };
        Self { colour, ..style }
    }

    /// A line without markers.
    pub fn line(self, dash: Dash) -> Self {
        Self { dash, marker: None, ..self }
    }
}

fn blend(from: RGBColor, to: RGBColor, part: f64) -> RGBColor {
    let channel =
        |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * part).round() as u8;
    RGBColor(channel(from.0, to.0), channel(from.1, to.1), channel(from.2, to.2))
}

/// One hue, from pale at 0 to dark at 1.
pub(super) fn heat(level: f64) -> RGBColor {
    blend(RGBColor(0xf3, 0xf7, 0xfb), RGBColor(0x08, 0x3d, 0x77), level.clamp(0.0, 1.0))
}
