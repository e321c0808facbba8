//! Drawing in page units, on any plotters backend.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, register_font};
use shardlab_core::error::{Result, error};
use shardlab_core::text::printable;

use super::style::{Dash, Style};

/// plotters places everything on whole pixels, so it draws on a grid this much finer than the page.
pub(super) const SCALE: u32 = 4;
const FAMILY: &str = "sans-serif";

/// A position is an x and a y in page units, from the top left corner.
pub(super) type Position = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: f64,
    pub bold: bool,
    pub colour: RGBColor,
}

impl Font {
    /// The font is built in, so text needs nothing from the system.
    fn description(self) -> FontDesc<'static> {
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
        self.description()
            .box_size(&printable(text))
            .map_or(0.0, |(width, _)| f64::from(width) / f64::from(SCALE))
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
        if self.width(text) <= width {
            return text.to_owned();
        }
        let chars: Vec<char> = text.chars().collect();
        for kept in (0..(chars.len() / 2).min(100)).rev() {
            let start = String::from_iter(&chars[..kept]);
            let end = String::from_iter(&chars[chars.len() - kept..]);
            let clipped = format!("{start}…{end}");
            if self.width(&clipped) <= width {
                return clipped;
            }
        }
        String::new()
    }
}

/// A canvas draws lines, polygons and text, and hides the differences between SVG and bitmaps.
pub(super) struct Canvas<Backend: DrawingBackend> {
    area: DrawingArea<Backend, Shift>,
    /// The bitmap backend sets text too high, and draws spikes at sharp corners.
    is_bitmap: bool,
}

/// Converts page units to those of the finer grid.
fn fine(length: f64) -> i32 {
    (length * f64::from(SCALE)).round() as i32
}

fn pixel((x, y): Position) -> (i32, i32) {
    (fine(x), fine(y))
}

fn pixels(positions: &[Position]) -> Vec<(i32, i32)> {
    let mut pixels: Vec<_> = positions.iter().copied().map(pixel).collect();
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
    pub fn text(&self, text: &str, at: Position, font: Font, anchor: HPos) -> Result<()> {
        let style = font.description().color(&font.colour).pos(Pos::new(anchor, VPos::Center));
        let drop = if self.is_bitmap { 0.2 * font.size } else { 0.0 };
        checked(self.area.draw_text(&printable(text), &style, pixel((at.0, at.1 + drop))))
    }

    pub fn upright_text(&self, text: &str, centre: Position, font: Font) -> Result<()> {
        let rotated = font.description().transform(FontTransform::Rotate270);
        let style = rotated.color(&font.colour).pos(Pos::new(HPos::Center, VPos::Center));
        checked(self.area.draw_text(&printable(text), &style, pixel(centre)))
    }

    pub fn line(&self, positions: &[Position], style: Style) -> Result<()> {
        self.stroke(positions, style.colour, style.width, style.dash)
    }

    fn stroke(&self, positions: &[Position], colour: RGBColor, width: f64, dash: Dash) -> Result<()> {
        let pen = colour.stroke_width(fine(width) as u32);
        let pixels = pixels(positions);
        match dash {
            Dash::Solid if self.is_bitmap => {
                for ends in pixels.windows(2) {
                    checked(self.area.draw(&PathElement::new(ends, pen)))?;
                }
                Ok(())
            }
            Dash::Solid => checked(self.area.draw(&PathElement::new(pixels, pen))),
            Dash::Broken { dash, gap } => {
                checked(self.area.draw(&DashedPathElement::new(pixels, fine(dash), fine(gap), pen)))
            }
        }
    }

    pub fn segment(&self, from: Position, to: Position, colour: RGBColor, width: f64) -> Result<()> {
        self.stroke(&[from, to], colour, width, Dash::Solid)
    }

    pub fn fill(&self, corners: &[Position], colour: RGBColor, opacity: f64) -> Result<()> {
        checked(self.area.draw(&Polygon::new(pixels(corners), colour.mix(opacity).filled())))
    }

    pub fn marker(&self, (x, y): Position, style: Style, radius: f64) -> Result<()> {
        let Some(shape) = style.marker else { return Ok(()) };
        let corners: Vec<Position> =
            shape.iter().map(|(dx, dy)| (x + dx * radius, y + dy * radius)).collect();
        self.fill(&corners, style.colour, 1.0)
    }
}
