//! Drawing one panel: its grid and its marks.

use plotters::prelude::DrawingBackend;
use plotters::style::WHITE;
use plotters::style::text_anchor::HPos;
use shardlab_core::error::Result;

use super::axis::Tick;
use super::canvas::{Canvas, Font, Position};
use super::overlaps::{self, Line, MARKER_RADIUS};
use super::style::{GRID, INK, MUTED, Role, heat_colour};
use super::{Axis, Marks, Panel, Point, RingArc, Series, Square, Style};

pub(super) const TICK_FONT: Font = Font { size: 11.0, bold: false, colour: INK };
/// A curve of more points than this has markers only here and there, about this far apart.
const MOST_MARKERS: usize = 25;
const MARKER_SPACING: f64 = 130.0;
const DOT_RADIUS: f64 = 3.5;
const BAND_OPACITY: f64 = 0.16;
const HAIRLINE: f64 = 0.75;

/// A plot area is the rectangle of the page that lies between one panel's axes.
pub(super) struct PlotArea<'a> {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub x: &'a Axis,
    pub y: &'a Axis,
}

impl PlotArea<'_> {
    /// Returns the position that is these fractions of the way across and up.
    fn at(&self, across: f64, up: f64) -> Position {
        (self.left + across * self.width, self.top + (1.0 - up) * self.height)
    }

    /// Returns the position of these values on the axes.
    fn position(&self, x: f64, y: f64) -> Position {
        self.at(self.x.fraction(x), self.y.fraction(y))
    }

    pub fn draw_y_ticks<B: DrawingBackend>(&self, canvas: &Canvas<B>, widest: f64) -> Result<()> {
        for tick in &self.y.ticks {
            let (x, y) = self.at(0.0, tick.fraction);
            let lines = tick_lines(&tick.text, widest);
            for (number, line) in lines.iter().enumerate() {
                let drop = TICK_FONT.size * (number as f64 - (lines.len() - 1) as f64 / 2.0);
                canvas.text(line, (x - 7.0, y + drop), TICK_FONT, HPos::Right)?;
            }
        }
        Ok(())
    }

    pub fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>, panel: &Panel) -> Result<()> {
        if !self.x.is_absent() {
            self.draw_grid(canvas)?;
            self.draw_axes(canvas)?;
        }
        let (backdrops, in_front): (Vec<&Series>, Vec<_>) =
            panel.series.iter().partition(|series| series.role() == Role::Backdrop);
        for series in backdrops {
            self.draw_marks(canvas, &series.marks, series.style)?;
        }
        // Bands go under every line, not only their own.
        for series in &panel.series {
            if let Marks::Curve(points) = &series.marks {
                self.draw_band(canvas, points, series.style)?;
            }
        }
        let (measured, others): (Vec<&Series>, _) =
            in_front.into_iter().partition(|series| is_measured_line(series));
        let lines: Vec<_> =
            (0..measured.len()).map(|number| self.line(measured[number], number, measured.len())).collect();
        for line in &lines {
            canvas.line(&line.corners, line.style)?;
        }
        for stripe in overlaps::stripes(&lines, self.left, self.width) {
            canvas.line(&stripe.corners, stripe.style)?;
        }
        for marker in overlaps::markers(&lines) {
            canvas.marker(marker.position, marker.style, marker.radius)?;
        }
        for series in others {
            self.draw_marks(canvas, &series.marks, series.style)?;
        }
        Ok(())
    }

    fn corners(&self, marks: &Marks) -> Vec<Position> {
        match marks {
            Marks::Curve(points) => points.iter().map(|point| self.position(point.x, point.y)).collect(),
            Marks::Level(y) => [0.0, 1.0].map(|across| self.at(across, self.y.fraction(*y))).to_vec(),
            Marks::Rule(x) => [0.0, 1.0].map(|up| self.at(self.x.fraction(*x), up)).to_vec(),
            _ => Vec::new(),
        }
    }

    /// Where lines have markers only here and there, each of the `count` has them in other places.
    fn line(&self, series: &Series, number: usize, count: usize) -> Line {
        let mut line =
            Line { style: series.style, corners: self.corners(&series.marks), markers: Vec::new() };
        if matches!(&series.marks, Marks::Curve(points) if points.len() <= MOST_MARKERS) {
            line.markers = line.corners.clone();
            return line;
        }
        let mut x = self.left + MARKER_SPACING * (number as f64 + 0.5) / count as f64;
        while x < self.left + self.width {
            line.markers.extend(line.y_at(x).map(|y| (x, y)));
            x += MARKER_SPACING;
        }
        line
    }

    fn draw_grid<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<()> {
        let mut ticks: Vec<&Tick> = self.x.ticks.iter().collect();
        ticks.sort_by(|a, b| a.fraction.total_cmp(&b.fraction));
        let stride = (1..ticks.len()).find(|&stride| self.texts_fit(&ticks, stride)).unwrap_or(1);
        // If some texts must go, an axis from one power of ten to another keeps those of its powers.
        let decades: Vec<_> = ticks.iter().copied().filter(|tick| tick.is_decade).collect();
        let ends_at_decades = matches!(ticks[..], [first, .., last] if first.is_decade && last.is_decade);
        let only_decades = stride > 1 && ends_at_decades && self.texts_fit(&decades, 1);
        for (index, tick) in ticks.iter().enumerate() {
            let (x, y) = self.at(tick.fraction, 0.0);
            canvas.segment((x, y), self.at(tick.fraction, 1.0), GRID, HAIRLINE)?;
            let has_text = if only_decades { tick.is_decade } else { index % stride == 0 };
            if has_text {
                canvas.text(&tick.text, (x, y + 13.0), TICK_FONT, HPos::Center)?;
            }
        }
        // Rows are ruled off from each other, not struck through.
        let half_row = self.y.row_count().map_or(0.0, |rows| 0.5 / rows as f64);
        for tick in &self.y.ticks {
            let up = tick.fraction + half_row;
            canvas.segment(self.at(0.0, up), self.at(1.0, up), GRID, HAIRLINE)?;
        }
        Ok(())
    }

    /// Says whether the texts stay apart if only every `stride`th tick of the x axis has one.
    fn texts_fit(&self, ticks: &[&Tick], stride: usize) -> bool {
        let shown: Vec<&Tick> = ticks.iter().copied().step_by(stride).collect();
        shown.windows(2).all(|pair| {
            let left = pair[0];
            let right = pair[1];
            let distance = (right.fraction - left.fraction) * self.width;
            distance - (TICK_FONT.width(&left.text) + TICK_FONT.width(&right.text)) / 2.0 >= 3.0
        })
    }

    fn draw_axes<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<()> {
        canvas.segment(self.at(0.0, 0.0), self.at(0.0, 1.0), MUTED, HAIRLINE)?;
        canvas.segment(self.at(0.0, 0.0), self.at(1.0, 0.0), MUTED, HAIRLINE)?;
        if let Some(up) = self.y.break_fraction() {
            draw_axis_break(canvas, self.at(0.0, up))?;
        }
        if let Some(across) = self.x.break_fraction() {
            draw_axis_break(canvas, self.at(across, 0.0))?;
        }
        Ok(())
    }

    fn draw_band<B: DrawingBackend>(&self, canvas: &Canvas<B>, points: &[Point], style: Style) -> Result<()> {
        let (mut outline, mut upper_edge) = (Vec::new(), Vec::new());
        for point in points {
            if let Some((low, high)) = point.spread {
                outline.push(self.position(point.x, low));
                upper_edge.push(self.position(point.x, high));
            }
        }
        if outline.is_empty() {
            return Ok(());
        }
        outline.extend(upper_edge.into_iter().rev());
        canvas.fill(&outline, style.colour, BAND_OPACITY)
    }

    fn draw_marks<B: DrawingBackend>(&self, canvas: &Canvas<B>, marks: &Marks, style: Style) -> Result<()> {
        match marks {
            Marks::Curve(_) | Marks::Level(_) | Marks::Rule(_) => canvas.line(&self.corners(marks), style)?,
            Marks::Dots(points) => {
                for point in points {
                    if let Some((low, high)) = point.spread {
                        canvas.segment(
                            self.position(low, point.y),
                            self.position(high, point.y),
                            style.colour,
                            1.25,
                        )?;
                    }
                    canvas.marker(self.position(point.x, point.y), style, DOT_RADIUS)?;
                }
            }
            Marks::Bars(ends, thickness) => {
                for end in ends {
                    let from = self.position(0.0, end.y - 0.5 * thickness);
                    let to = self.position(end.x, end.y + 0.5 * thickness);
                    canvas.fill(&rectangle(from, to), style.colour, 1.0)?;
                }
            }
            Marks::Notes(notes) => {
                let font = Font { colour: style.colour, ..TICK_FONT };
                for note in notes {
                    let (x, y) = self.position(note.point.x, note.point.y);
                    // A note near the right edge would be cut off.
                    let start = (x + 3.0).min(self.left + self.width - font.width(&note.text));
                    canvas.text(&note.text, (start, y - 11.0), font, HPos::Left)?;
                }
            }
            Marks::HeatMap(squares) => {
                for square in squares {
                    self.draw_square(canvas, square)?;
                }
            }
            Marks::Arcs(arcs) => {
                for arc in arcs {
                    canvas.fill(&self.arc_outline(arc), style.colour, 1.0)?;
                }
            }
        }
        Ok(())
    }

    fn draw_square<B: DrawingBackend>(&self, canvas: &Canvas<B>, square: &Square) -> Result<()> {
        let x = square.column as f64;
        let y = square.row as f64;
        let corners = rectangle(self.position(x - 0.5, y - 0.5), self.position(x + 0.5, y + 0.5));
        canvas.fill(&corners, heat_colour(square.heat), 1.0)?;
        let colour = if square.heat > 0.55 { WHITE } else { INK };
        canvas.text(&square.text, self.position(x, y), Font { size: 10.0, bold: false, colour }, HPos::Center)
    }

    /// Returns a polygon that runs clockwise along the ring's outer edge, and back along its inner edge.
    fn arc_outline(&self, arc: &RingArc) -> Vec<Position> {
        let (centre_x, centre_y) = self.at(0.5, 0.5);
        let outer_radius = self.width.min(self.height) / 2.0 - 4.0;
        let inner_radius = 0.7 * outer_radius;
        // A corner every two degrees looks round.
        let steps = ((arc.end - arc.start) * 180.0) as usize + 1;
        let (mut outline, mut inner_edge) = (Vec::new(), Vec::new());
        for step in 0..=steps {
            let turns = arc.start + (arc.end - arc.start) * step as f64 / steps as f64;
            let (sine, cosine) = (std::f64::consts::TAU * turns).sin_cos();
            outline.push((centre_x + outer_radius * sine, centre_y - outer_radius * cosine));
            inner_edge.push((centre_x + inner_radius * sine, centre_y - inner_radius * cosine));
        }
        outline.extend(inner_edge.into_iter().rev());
        outline
    }
}

/// Breaks a name that is too wide in two, after the separator that leaves the halves most even.
pub(super) fn tick_lines(text: &str, widest: f64) -> Vec<String> {
    let breaks = text.match_indices([',', ':', '/']).map(|(index, _)| index + 1);
    match breaks.min_by_key(|&index| index.abs_diff(text.len() / 2)) {
        Some(index) if TICK_FONT.width(text) > widest => {
            [&text[..index], &text[index..]].map(|half| TICK_FONT.clip(half, widest)).to_vec()
        }
        _ => vec![TICK_FONT.clip(text, widest)],
    }
}

fn is_measured_line(series: &Series) -> bool {
    series.role() == Role::Measured && matches!(series.marks, Marks::Curve(_) | Marks::Level(_))
}

/// Cuts the axis with a white stroke, and edges the cut with two slashes.
fn draw_axis_break<B: DrawingBackend>(canvas: &Canvas<B>, (x, y): Position) -> Result<()> {
    let slash = |shift: f64, colour, width| {
        canvas.segment((x - 3.5 + shift, y + 3.5 + shift), (x + 3.5 + shift, y - 3.5 + shift), colour, width)
    };
    slash(0.0, WHITE, 3.0)?;
    slash(-1.5, MUTED, HAIRLINE)?;
    slash(1.5, MUTED, HAIRLINE)
}

/// Returns the four corners of a rectangle, given two opposite ones.
fn rectangle((x1, y1): Position, (x2, y2): Position) -> [Position; 4] {
    [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
}

/// Draws a sample of the series for the legend, running `width` to the right of the position.
pub(super) fn draw_swatch<B: DrawingBackend>(
    canvas: &Canvas<B>,
    series: &Series,
    (x, y): Position,
    width: f64,
) -> Result<()> {
    let style = series.style;
    let middle = (x + width / 2.0, y);
    let patch = rectangle((x, y - 5.0), (x + width, y + 5.0));
    match &series.marks {
        Marks::Bars(..) | Marks::Arcs(_) => return canvas.fill(&patch, style.colour, 1.0),
        Marks::Dots(_) => return canvas.marker(middle, style, DOT_RADIUS),
        Marks::Curve(points) if points.iter().any(|point| point.spread.is_some()) => {
            canvas.fill(&patch, style.colour, BAND_OPACITY)?;
        }
        Marks::Curve(_) | Marks::Level(_) | Marks::Rule(_) | Marks::Notes(_) | Marks::HeatMap(_) => {}
    }
    if is_measured_line(series) {
        canvas.marker(middle, style, MARKER_RADIUS)?;
    }
    canvas.line(&[(x, y), (x + width, y)], style)
}
