//! Figures: what they hold, and how they become SVG, PNG or PDF.

mod axis;
mod bitmap;
mod canvas;
mod geometry;
mod overlaps;
mod pdf;
mod plot_area;
mod style;

use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};

pub use axis::{Axis, Scaling, Unit};
pub use geometry::PageLayout;
pub use pdf::PDF_MARK;
pub use style::{Dash, Shape, Style};

use shardlab_core::error::Result;

use bitmap::Bitmap;
use canvas::{Canvas, SCALE};
use geometry::FigureGeometry;
use style::Role;

/// Every PNG file names this as the software that made it.
pub const PNG_SOFTWARE: &str = "shardlab";

/// A figure is one chart, which becomes one file. It says what to show, and nothing of where on the page.
pub struct Figure {
    /// This is the file's name, without its extension.
    pub name: String,
    pub title: String,
    /// The subtitle says what was measured, and how to read the marks.
    pub subtitle: String,
    /// Panels share the axes, unless one has its own x.
    pub x: Axis,
    pub y: Axis,
    pub panels: Vec<Panel>,
}

/// A panel is one plot of a figure, such as that of one cluster. Its series are drawn in order.
pub struct Panel {
    pub title: String,
    pub series: Vec<Series>,
    pub own_x: Option<Axis>,
}

/// A series is a set of marks that are drawn in one style.
pub struct Series {
    /// Series with the same label share a legend entry. One with an empty label has none.
    pub label: String,
    pub style: Style,
    pub marks: Marks,
}

/// Marks are what a series draws, given in the values of the axes.
pub enum Marks {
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
    Notes(Vec<Note>),
    HeatMap(Vec<Square>),
    Arcs(Vec<RingArc>),
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// These are the low and high ends of the point's band or whisker.
    pub spread: Option<(f64, f64)>,
}

/// A note is text above and to the right of a point.
pub struct Note {
    pub point: Point,
    pub text: String,
}

/// A square is one entry of a heat map.
pub struct Square {
    pub column: usize,
    pub row: usize,
    /// The square is palest at 0 and darkest at 1.
    pub heat: f64,
    pub text: String,
}

/// An arc's ends are fractions of the way round the ring, clockwise from the top.
pub struct RingArc {
    pub start: f64,
    pub end: f64,
}

impl Panel {
    pub fn new(title: impl Into<String>, series: Vec<Series>) -> Self {
        Self { title: title.into(), series, own_x: None }
    }

    pub fn points_of_curves(&self) -> impl Iterator<Item = &Point> {
        self.series.iter().flat_map(|series| match &series.marks {
            Marks::Curve(points) => &points[..],
            _ => &[],
        })
    }
}

impl Series {
    pub fn new(label: &str, style: Style, marks: Marks) -> Self {
        Self { label: label.to_owned(), style, marks }
    }

    /// Returns `None` if there are no points, so that the legend lists nothing that is not drawn.
    pub fn curve(label: &str, style: Style, points: Vec<Point>) -> Option<Self> {
        (!points.is_empty()).then(|| Self::new(label, style, Marks::Curve(points)))
    }

    fn role(&self) -> Role {
        self.style.role
    }
}

impl Point {
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y, spread: None }
    }
}

impl Figure {
    /// Changes each entry of the legend, and the name of each row.
    pub fn edit_names(&mut self, edit: &mut dyn FnMut(&mut String)) {
        self.panels.iter_mut().flat_map(|panel| &mut panel.series).for_each(|series| edit(&mut series.label));
        if self.y.row_count().is_some() {
            self.y.ticks.iter_mut().for_each(|tick| edit(&mut tick.text));
        }
    }

    pub fn svg(&self) -> Result<String> {
        self.svg_in(&PageLayout::PAGE)
    }

    pub fn svg_in(&self, layout: &PageLayout) -> Result<String> {
        let geometry = FigureGeometry::new(self, layout);
        let (width, height) = geometry.size();
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (width * SCALE, height * SCALE)).into_drawing_area();
            geometry.draw(&Canvas::new(area, false))?;
        }
        // The view box keeps the fine grid; only the size on the page shrinks.
        let fine = format!(r#"width="{}" height="{}""#, width * SCALE, height * SCALE);
        Ok(svg.replacen(&fine, &format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#), 1))
    }

    pub fn png_in(&self, layout: &PageLayout) -> Result<Vec<u8>> {
        let geometry = FigureGeometry::new(self, layout);
        let (width, height) = geometry.size();
        let mut fine = Bitmap::new(width * SCALE, height * SCALE);
        let backend = BitMapBackend::with_buffer(&mut fine.pixels, (fine.width, fine.height));
        geometry.draw(&Canvas::new(backend.into_drawing_area(), true))?;
        // plotters does not smooth edges; averaging the finer pixels does.
        fine.reduced_by(SCALE / layout.png_zoom).png(layout.png_zoom)
    }
}
