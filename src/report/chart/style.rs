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
    Broken { dash: f64, gap: f64 },
}

impl Dash {
    pub const fn broken(dash: f64, gap: f64) -> Self {
        Self::Broken { dash, gap }
    }
}

/// A role says what a series stands for. Each has its own styles, so that a reader can tell them apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Measured,
    Theory,
    /// No scheme can beat a bound.
    Bound,
}

/// A style says how the lines and markers of a series are drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    pub(super) role: Role,
    pub(super) colour: RGBColor,
    pub(super) width: f64,
    pub(super) dash: Dash,
    /// These are the corners of the marker; a plain line has none. Shapes tell series apart in grey too.
    pub(super) marker: Option<&'static [(f64, f64)]>,
}

/// The markers are a square, an octagon, a triangle, a diamond and an inverted triangle.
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
    pub const THEORY: Self =
        Self { role: Role::Theory, colour: INK, width: 1.0, dash: Dash::broken(5.0, 3.0), marker: None };
    pub const THEORY_RMS: Self = Self { dash: Dash::broken(10.0, 3.0), ..Self::THEORY };
    pub const BOUND: Self =
        Self { role: Role::Bound, colour: INK, width: 1.4, dash: Dash::broken(1.5, 3.0), marker: None };

    /// Returns the style of a measured series. The colours and markers repeat as the number grows.
    pub fn numbered(number: usize) -> Self {
        let (colour, marker) = (PALETTE[number % PALETTE_SIZE], MARKERS[number % MARKERS.len()]);
        Self { role: Role::Measured, colour, width: 1.8, dash: Dash::Solid, marker: Some(marker) }
    }

    /// Theory beside a dot is a short upright stroke.
    pub const THEORY_TICK: Self =
        Self { marker: Some(&[(-0.15, -1.9), (0.15, -1.9), (0.15, 1.9), (-0.15, 1.9)]), ..Self::THEORY };

    /// Returns the style of an area. Past the end of the palette its colours come again, paler, then darker.
    pub fn filled(number: usize) -> Self {
        let style = Self::numbered(number);
        let colour = match number / PALETTE_SIZE % 3 {
            0 => style.colour,
            1 => blend(style.colour, RGBColor(255, 255, 255), 0.6),
            _ => blend(style.colour, INK, 0.55),
        };
        Self { colour, ..style }
    }

    /// Returns the style of a line in the same colour, without markers.
    pub fn line(self, dash: Dash) -> Self {
        Self { dash, marker: None, ..self }
    }
}

fn blend(from: RGBColor, to: RGBColor, part: f64) -> RGBColor {
    let channel =
        |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * part).round() as u8;
    RGBColor(channel(from.0, to.0), channel(from.1, to.1), channel(from.2, to.2))
}

/// Returns a blue that runs from pale at 0 to dark at 1.
pub(super) fn heat_colour(heat: f64) -> RGBColor {
    blend(RGBColor(0xf3, 0xf7, 0xfb), RGBColor(0x08, 0x3d, 0x77), heat.clamp(0.0, 1.0))
}
