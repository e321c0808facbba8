//! Drawing in page units, on any plotters backend.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, register_font};

use super::style::{Dash, Style};
use crate::error::{Result, error};
use crate::text::printable;

/// plotters places everything on whole pixels, so it draws on a grid this much finer than the page.
pub(super) const SCALE: u32 = 4;
const FAMILY: &str = "sans-serif";

pub(super) type Spot = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Type {
    pub size: f64,
    pub bold: bool,
    pub colour: RGBColor,
}

impl Type {
    /// The font is built in, so text needs nothing from the system.
    fn font(self) -> FontDesc<'static> {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            // A font that failed to load is reported when text is drawn.
            let _ = register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
            let _ = register_font(FAMILY, FontStyle::Bold, dejavu::sans::bold());
        });
        // plotters sizes a font by its line, which is about 1.2 em.
        let style = if self.bold { FontStyle::Bold } else { FontStyle::Normal };
        FontDesc::new(FontFamily::SansSerif, self.size * 1.2 * f64::from(SCALE), style)
    }

    pub fn width(self, text: &str) -> f64 {
        self.font().box_size(&printable(text)).map_or(0.0, |(width, _)| f64::from(width) / f64::from(SCALE))
    }

    /// Breaks `text` at spaces into lines no wider than `width`.
    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ').map(|word| self.clip(word, width)) {
            match lines.last_mut() {
                Some(line) if self.width(&format!("{line} {word}")) <= width => *line += &format!(" {word}"),
                _ => lines.push(word),
            }
        }
        lines
    }

    /// Cuts the middle out of text that is too wide, since specs and paths often differ at the end.
    pub fn clip(self, text: &str, width: f64) -> String {
        let chars: Vec<char> = text.chars().collect();
        let keep =
            |count: usize| chars[..count].iter().chain(&['…']).chain(&chars[chars.len() - count..]).collect();
        let shorter = (0..(chars.len() / 2).min(100)).rev().map(keep);
        std::iter::once(text.to_owned())
            .chain(shorter)
            .find(|text| self.width(text) <= width)
            .unwrap_or_default()
    }
}

pub(super) struct Canvas<Backend: DrawingBackend> {
    area: DrawingArea<Backend, Shift>,
    /// The bitmap backend sets text too high, and draws spikes at sharp corners.
    is_bitmap: bool,
}

fn fine(length: f64) -> i32 {
    (length * f64::from(SCALE)).round() as i32
}

fn pixel((x, y): Spot) -> (i32, i32) {
    (fine(x), fine(y))
}

fn pixels(spots: &[Spot]) -> Vec<(i32, i32)> {
    let mut pixels: Vec<_> = spots.iter().copied().map(pixel).collect();
    pixels.dedup();
    pixels
}

fn checked<E: std::fmt::Display>(outcome: Result<(), E>) -> Result<()> {
    outcome.map_err(|cause| error!("cannot draw a chart: {cause}"))
}

impl<Backend: DrawingBackend> Canvas<Backend> {
    pub fn new(area: DrawingArea<Backend, Shift>, is_bitmap: bool) -> Self {
        Self { area, is_bitmap }
    }

    pub fn clear(&self) -> Result<()> {
        checked(self.area.fill(&WHITE))
    }

    pub fn finish(&self) -> Result<()> {
        checked(self.area.present())
    }

    /// `at` is on the middle of the line's height.
    pub fn text(&self, text: &str, at: Spot, kind: Type, anchor: HPos) -> Result<()> {
        let style = kind.font().color(&kind.colour).pos(Pos::new(anchor, VPos::Center));
        let drop = if self.is_bitmap { 0.2 * kind.size } else { 0.0 };
        checked(self.area.draw_text(&printable(text), &style, pixel((at.0, at.1 + drop))))
    }

    pub fn upright_text(&self, text: &str, centre: Spot, kind: Type) -> Result<()> {
        let font = kind.font().transform(FontTransform::Rotate270);
        let style = font.color(&kind.colour).pos(Pos::new(HPos::Center, VPos::Center));
        checked(self.area.draw_text(&printable(text), &style, pixel(centre)))
    }

    pub fn line(&self, spots: &[Spot], style: Style) -> Result<()> {
        let stroke = style.colour.stroke_width(fine(style.width) as u32);
        checked(match style.dash {
            Dash::Solid if self.is_bitmap => {
                pixels(spots).windows(2).try_for_each(|ends| self.area.draw(&PathElement::new(ends, stroke)))
            }
            Dash::Solid => self.area.draw(&PathElement::new(pixels(spots), stroke)),
            Dash::Broken(dash, gap) => {
                self.area.draw(&DashedPathElement::new(pixels(spots), fine(dash), fine(gap), stroke))
            }
        })
    }

    pub fn rule(&self, from: Spot, to: Spot, colour: RGBColor, width: f64) -> Result<()> {
        self.line(&[from, to], Style { colour, width, dash: Dash::Solid, marker: None })
    }

    pub fn fill(&self, corners: &[Spot], colour: RGBColor, opacity: f64) -> Result<()> {
        checked(self.area.draw(&Polygon::new(pixels(corners), colour.mix(opacity).filled())))
    }

    pub fn marker(&self, (x, y): Spot, style: Style, radius: f64) -> Result<()> {
        let Some(shape) = style.marker else { return Ok(()) };
        let corners: Vec<Spot> = shape.iter().map(|(dx, dy)| (x + dx * radius, y + dy * radius)).collect();
        self.fill(&corners, style.colour, 1.0)
    }
}
