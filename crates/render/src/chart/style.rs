//! Colours, dashes and markers.

use plotters::style::RGBColor;

pub(super) const INK: RGBColor = RGBColor(0x1a, 0x1a, 0x1a);
pub(super) const MUTED: RGBColor = RGBColor(0x5c, 0x5c, 0x5c);
pub(super) const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);

const PALETTE_SIZE: usize = 12;

/// These are for series that are no schemes: Okabe and Ito's colours, then others of Tol's;
/// the first eight stay apart under common colour blindness.
const PALETTE: [RGBColor; PALETTE_SIZE] = [
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x55, 0x55, 0x55),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dash {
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
    /// It is drawn under all else.
    Backdrop,
}

/// A style says how the lines and markers of a series are drawn.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub(super) role: Role,
    pub(super) colour: RGBColor,
    pub(super) width: f64,
    pub(super) dash: Dash,
    /// These are the corners of the marker; a plain line has none. Shapes tell series apart in grey too.
    pub(super) marker: Option<&'static [(f64, f64)]>,
}

/// The shapes of markers. Four are triangles, named for the way that they point.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Square,
    Circle,
    Up,
    Diamond,
    Down,
    Plus,
    Cross,
    Star,
    Left,
    Right,
    Hourglass,
    BowTie,
}

impl Shape {
    pub const ALL: [Self; 12] = [
        Self::Square,
        Self::Circle,
        Self::Up,
        Self::Diamond,
        Self::Down,
        Self::Plus,
        Self::Cross,
        Self::Star,
        Self::Left,
        Self::Right,
        Self::Hourglass,
        Self::BowTie,
    ];

    #[rustfmt::skip]
    fn corners(self) -> &'static [(f64, f64)] {
        match self {
            Self::Square => &[(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
            Self::Circle => &[
                (1.0, 0.41), (0.41, 1.0), (-0.41, 1.0), (-1.0, 0.41),
                (-1.0, -0.41), (-0.41, -1.0), (0.41, -1.0), (1.0, -0.41),
            ],
            Self::Up => &[(0.0, -1.25), (1.15, 0.8), (-1.15, 0.8)],
            Self::Diamond => &[(0.0, -1.25), (1.25, 0.0), (0.0, 1.25), (-1.25, 0.0)],
            Self::Down => &[(0.0, 1.25), (1.15, -0.8), (-1.15, -0.8)],
            Self::Plus => &[
                (0.35, 0.35), (0.35, 1.35), (-0.35, 1.35), (-0.35, 0.35), (-1.35, 0.35), (-1.35, -0.35),
                (-0.35, -0.35), (-0.35, -1.35), (0.35, -1.35), (0.35, -0.35), (1.35, -0.35), (1.35, 0.35),
            ],
            Self::Cross => &[
                (0.5, 0.0), (1.25, 0.75), (0.75, 1.25), (0.0, 0.5), (-0.75, 1.25), (-1.25, 0.75),
                (-0.5, 0.0), (-1.25, -0.75), (-0.75, -1.25), (0.0, -0.5), (0.75, -1.25), (1.25, -0.75),
            ],
            Self::Star => &[
                (0.0, -1.5), (0.38, -0.53), (1.43, -0.46), (0.62, 0.2), (0.88, 1.21),
                (0.0, 0.65), (-0.88, 1.21), (-0.62, 0.2), (-1.43, -0.46), (-0.38, -0.53),
            ],
            Self::Left => &[(-1.25, 0.0), (0.8, 1.15), (0.8, -1.15)],
            Self::Hourglass => &[(-1.1, -1.1), (1.1, -1.1), (0.2, 0.0), (1.1, 1.1), (-1.1, 1.1), (-0.2, 0.0)],
            Self::BowTie => &[(-1.1, -1.1), (0.0, -0.2), (1.1, -1.1), (1.1, 1.1), (0.0, 0.2), (-1.1, 1.1)],
            Self::Right => &[(1.25, 0.0), (-0.8, 1.15), (-0.8, -1.15)],
        }
    }
}

impl Style {
    pub const THEORY: Self =
        Self { role: Role::Theory, colour: INK, width: 1.0, dash: Dash::broken(5.0, 3.0), marker: None };
    pub const THEORY_RMS: Self = Self { dash: Dash::broken(10.0, 3.0), ..Self::THEORY };
    pub const BOUND: Self =
        Self { role: Role::Bound, colour: INK, width: 1.4, dash: Dash::broken(1.5, 3.0), marker: None };
    /// Even schemes lie right on this floor, so it is wide enough to show on both sides of them.
    pub const SAMPLING: Self = Self {
        role: Role::Backdrop,
        colour: RGBColor(0xc4, 0xc4, 0xc4),
        width: 6.5,
        dash: Dash::Solid,
        marker: None,
    };

    /// Returns the style of a measured series. The colour is written as in CSS, as `0xrrggbb`.
    pub fn measured(colour: u32, shape: Shape) -> Self {
        let [_, red, green, blue] = colour.to_be_bytes();
        let colour = RGBColor(red, green, blue);
        let marker = Some(shape.corners());
        Self { role: Role::Measured, colour, width: 1.8, dash: Dash::Solid, marker }
    }

    /// Returns the style of a measured series that is no scheme. The colours and markers repeat as the number grows.
    pub fn numbered(number: usize) -> Self {
        Self {
            colour: PALETTE[number % PALETTE_SIZE],
            ..Self::measured(0, Shape::ALL[number % Shape::ALL.len()])
        }
    }

    /// Changes the colour and the marker where they could be taken for those of `others`. The marker alone tells
    /// series apart in grey.
    pub fn apart_from(mut self, others: &[Self]) -> Self {
        /// Colours that are nearer than this look alike in a thin line.
        const LEAST_DISTANCE: i32 = 120;
        let distance = |colour: RGBColor| {
            let to = |other: &Self| {
                let pairs =
                    [(colour.0, other.colour.0), (colour.1, other.colour.1), (colour.2, other.colour.2)];
                pairs.map(|(own, other)| i32::from(own.abs_diff(other))).iter().sum()
            };
            others.iter().map(to).min().unwrap_or(i32::MAX)
        };
        if distance(self.colour) < LEAST_DISTANCE {
            self.colour = PALETTE
                .into_iter()
                .chain([self.colour])
                .max_by_key(|&colour| distance(colour))
                .unwrap_or(self.colour);
        }
        let is_free = |marker: &Option<&[(f64, f64)]>| others.iter().all(|other| other.marker != *marker);
        self.marker = [self.marker]
            .into_iter()
            .chain(Shape::ALL.map(|shape| Some(shape.corners())))
            .find(is_free)
            .unwrap_or(self.marker);
        self
    }

    /// Beside a dot, theory or a bound is a short upright stroke.
    pub fn as_tick(self) -> Self {
        const THIN: &[(f64, f64)] = &[(-0.15, -1.9), (0.15, -1.9), (0.15, 1.9), (-0.15, 1.9)];
        const WIDE: &[(f64, f64)] = &[(-0.9, -2.3), (0.9, -2.3), (0.9, 2.3), (-0.9, 2.3)];
        Self { marker: Some(if self.role == Role::Backdrop { WIDE } else { THIN }), ..self }
    }

    /// Returns the style that explains a shape, where the markers themselves have their schemes' colours.
    pub fn legend_of(shape: Shape) -> Self {
        Self::measured(0x404040, shape)
    }

    pub fn with_shape(self, shape: Shape) -> Self {
        Self { marker: Some(shape.corners()), ..self }
    }

    /// Blends the colour with black, or with white if `part` is negative.
    pub fn shaded(self, part: f64) -> Self {
        let towards = if part < 0.0 { RGBColor(255, 255, 255) } else { RGBColor(0, 0, 0) };
        Self { colour: blend(self.colour, towards, part.abs()), ..self }
    }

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

    pub fn dashed(self, dash: Dash) -> Self {
        Self { dash, ..self }
    }

    pub(super) fn solid(self) -> Self {
        self.dashed(Dash::Solid)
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
