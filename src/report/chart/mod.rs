//! Figures: what they hold, and how they become SVG or PNG.

mod axis;
mod canvas;
mod layout;
mod plot;
mod style;

use std::io::Cursor;

use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};

pub(crate) use axis::{Axis, Scaling, Unit};
pub(crate) use style::{Dash, PALETTE_SIZE, Style};

use crate::error::{Result, error};
use canvas::{Canvas, SCALE};
use layout::Layout;

pub(crate) struct Figure {
    /// The file's name, without its extension.
    pub name: String,
    pub title: String,
    /// What was measured, and how to read the marks.
    pub subtitle: String,
    /// Panels share the axes, unless one has its own x.
    pub x: Axis,
    pub y: Axis,
    pub panels: Vec<Panel>,
}

pub(crate) struct Panel {
    pub title: String,
    pub series: Vec<Series>,
    pub own_x: Option<Axis>,
}

impl Panel {
    pub fn new(title: impl Into<String>, series: Vec<Series>) -> Self {
        Self { title: title.into(), series, own_x: None }
    }
}

pub(crate) struct Series {
    /// Series with the same label share a legend entry.
    pub label: String,
    pub style: Style,
    pub marks: Marks,
}

pub(crate) enum Marks {
    /// A line through the points, with a band over their spread in y.
    Curve(Vec<Point>),
    /// A horizontal line at this y.
    Level(f64),
    /// A vertical line at this x.
    Rule(f64),
    /// Separate markers, with whiskers over their spread in x.
    Dots(Vec<Point>),
    /// Bars from the left edge to each x, this many rows thick.
    Bars(Vec<Point>, f64),
    /// Text above and to the right of each point.
    Notes(Vec<(Point, String)>),
    /// The squares of a heat map: column, row, heat from 0 to 1, and text.
    Cells(Vec<(usize, usize, f64, String)>),
    /// Parts of a ring, each from and to a fraction of the way round.
    Arcs(Vec<(f64, f64)>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    pub spread: Option<(f64, f64)>,
}

impl Figure {
    pub fn svg(&self) -> Result<String> {
        let layout = Layout::new(self);
        let (width, height) = layout.size();
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (width * SCALE, height * SCALE)).into_drawing_area();
            layout.draw(&Canvas::new(area, false))?;
        }
        // The view box keeps the fine grid; only the size on the page shrinks.
        let fine = format!(r#"width="{}" height="{}""#, width * SCALE, height * SCALE);
        Ok(svg.replacen(&fine, &format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#), 1))
    }

    /// Twice the size of the SVG, for print.
    pub fn png(&self) -> Result<Vec<u8>> {
        let layout = Layout::new(self);
        let (width, height) = layout.size();
        let mut fine = image::RgbImage::new(width * SCALE, height * SCALE);
        let size = fine.dimensions();
        layout.draw(&Canvas::new(BitMapBackend::with_buffer(&mut fine, size).into_drawing_area(), true))?;
        // plotters does not smooth edges; averaging the finer pixels does.
        let smooth = image::imageops::thumbnail(&fine, width * 2, height * 2);
        let mut png = Cursor::new(Vec::new());
        smooth
            .write_to(&mut png, image::ImageFormat::Png)
            .map_err(|cause| error!("cannot encode a PNG: {cause}"))?;
        Ok(png.into_inner())
    }
}
