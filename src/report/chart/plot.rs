//! One panel: its grid and its marks.

use plotters::prelude::DrawingBackend;
use plotters::style::WHITE;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Spot, Type};
use super::style::{GRID, INK, MUTED, heat};
use super::{Axis, Marks, Panel, Point, Series};
use crate::error::Result;

pub(super) const TICK_TYPE: Type = Type { size: 11.0, bold: false, colour: INK };
/// A curve of more points than this is drawn without markers.
const MOST_MARKERS: usize = 25;
const BAND_OPACITY: f64 = 0.16;

pub(super) struct Frame<'a> {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub x: &'a Axis,
    pub y: &'a Axis,
}

impl Frame<'_> {
    /// The spot that is these fractions across and up.
    fn at(&self, across: f64, up: f64) -> Spot {
        (self.left + across * self.width, self.top + (1.0 - up) * self.height)
    }

    fn spot(&self, x: f64, y: f64) -> Spot {
        self.at(self.x.place(x), self.y.place(y))
    }

    pub fn label_rows<B: DrawingBackend>(&self, canvas: &Canvas<B>, widest: f64) -> Result<()> {
        self.y.ticks.iter().try_for_each(|(up, text)| {
            canvas.text(
                &TICK_TYPE.clip(text, widest),
                (self.left - 7.0, self.at(0.0, *up).1),
                TICK_TYPE,
                HPos::Right,
            )
        })
    }

    pub fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>, panel: &Panel) -> Result<()> {
        if !self.x.is_absent() {
            self.grid(canvas)?;
        }
        // Bands go under every line, not only their own.
        for series in &panel.series {
            if let Marks::Curve(points) = &series.marks {
                self.band(canvas, series, points)?;
            }
        }
        panel.series.iter().try_for_each(|series| self.marks(canvas, series))
    }

    fn grid<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<()> {
        let mut ticks: Vec<_> = self.x.ticks.iter().collect();
        ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let fits = |stride: &usize| {
            let shown: Vec<_> = ticks.iter().step_by(*stride).collect();
            let room = |a: &(f64, String), b: &(f64, String)| {
                (b.0 - a.0) * self.width - (TICK_TYPE.width(&a.1) + TICK_TYPE.width(&b.1)) / 2.0
            };
            shown.windows(2).all(|pair| room(pair[0], pair[1]) >= 3.0)
        };
        let stride = (1..ticks.len()).find(fits).unwrap_or(1);
        for (index, &&(across, ref text)) in ticks.iter().enumerate() {
            let (x, y) = self.at(across, 0.0);
            canvas.rule((x, y), self.at(across, 1.0), GRID, 0.75)?;
            if index % stride == 0 {
                canvas.text(text, (x, y + 13.0), TICK_TYPE, HPos::Center)?;
            }
        }
        // Rows are ruled off from each other, not struck through.
        let lift = self.y.row_count().map_or(0.0, |rows| 0.5 / rows as f64);
        for up in self.y.ticks.iter().map(|tick| tick.0 + lift) {
            canvas.rule(self.at(0.0, up), self.at(1.0, up), GRID, 0.75)?;
        }
        canvas.rule(self.at(0.0, 0.0), self.at(0.0, 1.0), MUTED, 0.75)?;
        canvas.rule(self.at(0.0, 0.0), self.at(1.0, 0.0), MUTED, 0.75)?;
        let breaks = self
            .y
            .gap()
            .map(|up| self.at(0.0, up))
            .into_iter()
            .chain(self.x.gap().map(|across| self.at(across, 0.0)));
        for (x, y) in breaks {
            for (shift, colour, width) in [(0.0, WHITE, 3.0), (-1.5, MUTED, 0.75), (1.5, MUTED, 0.75)] {
                canvas.rule(
                    (x - 3.5 + shift, y + 3.5 + shift),
                    (x + 3.5 + shift, y - 3.5 + shift),
                    colour,
                    width,
                )?;
            }
        }
        Ok(())
    }

    fn band<B: DrawingBackend>(&self, canvas: &Canvas<B>, series: &Series, points: &[Point]) -> Result<()> {
        let edges = points.iter().filter_map(|point| {
            point.spread.map(|(low, high)| (self.spot(point.x, low), self.spot(point.x, high)))
        });
        let (lower, upper): (Vec<Spot>, Vec<Spot>) = edges.unzip();
        let outline: Vec<Spot> = lower.into_iter().chain(upper.into_iter().rev()).collect();
        if outline.is_empty() { Ok(()) } else { canvas.fill(&outline, series.style.colour, BAND_OPACITY) }
    }

    fn marks<B: DrawingBackend>(&self, canvas: &Canvas<B>, series: &Series) -> Result<()> {
        let style = series.style;
        match &series.marks {
            Marks::Curve(points) => {
                let spots: Vec<Spot> = points.iter().map(|point| self.spot(point.x, point.y)).collect();
                canvas.line(&spots, style)?;
                spots
                    .iter()
                    .filter(|_| spots.len() <= MOST_MARKERS)
                    .try_for_each(|&spot| canvas.marker(spot, style, 3.0))
            }
            Marks::Level(y) => {
                canvas.line(&[0.0, 1.0].map(|across| self.at(across, self.y.place(*y))), style)
            }
            Marks::Rule(x) => canvas.line(&[0.0, 1.0].map(|up| self.at(self.x.place(*x), up)), style),
            Marks::Dots(points) => points.iter().try_for_each(|point| {
                if let Some((low, high)) = point.spread {
                    canvas.rule(self.spot(low, point.y), self.spot(high, point.y), style.colour, 1.25)?;
                }
                canvas.marker(self.spot(point.x, point.y), style, 3.5)
            }),
            Marks::Bars(points, thickness) => points.iter().try_for_each(|point| {
                let [from, to] =
                    [(0.0, -0.5), (point.x, 0.5)].map(|(x, side)| self.spot(x, point.y + side * thickness));
                canvas.fill(&rectangle(from, to), style.colour, 1.0)
            }),
            Marks::Notes(notes) => notes.iter().try_for_each(|(point, text)| {
                let (x, y) = self.spot(point.x, point.y);
                canvas.text(text, (x + 3.0, y - 11.0), Type { colour: style.colour, ..TICK_TYPE }, HPos::Left)
            }),
            Marks::Cells(cells) => cells.iter().try_for_each(|&(column, row, level, ref text)| {
                let at = |offset: f64| self.spot(column as f64 + offset, row as f64 + offset);
                canvas.fill(&rectangle(at(-0.5), at(0.5)), heat(level), 1.0)?;
                let kind = Type { size: 10.0, colour: if level > 0.55 { WHITE } else { INK }, bold: false };
                canvas.text(text, at(0.0), kind, HPos::Center)
            }),
            Marks::Arcs(arcs) => {
                arcs.iter().try_for_each(|&(from, to)| canvas.fill(&self.sector(from, to), style.colour, 1.0))
            }
        }
    }

    /// The outline of a part of a ring, clockwise from the top.
    fn sector(&self, from: f64, to: f64) -> Vec<Spot> {
        let (centre, radius) = (self.at(0.5, 0.5), self.width.min(self.height) / 2.0 - 4.0);
        let steps = ((to - from) * 180.0) as usize + 1;
        let spot = |step: usize, radius: f64| {
            let (sine, cosine) =
                (std::f64::consts::TAU * (from + (to - from) * step as f64 / steps as f64)).sin_cos();
            (centre.0 + radius * sine, centre.1 - radius * cosine)
        };
        (0..=steps)
            .map(|step| spot(step, radius))
            .chain((0..=steps).rev().map(|step| spot(step, 0.7 * radius)))
            .collect()
    }
}

fn rectangle(from: Spot, to: Spot) -> [Spot; 4] {
    [from, (to.0, from.1), to, (from.0, to.1)]
}

/// A sample of the series for the legend, running `width` to the right of `start`.
pub(super) fn swatch<B: DrawingBackend>(
    canvas: &Canvas<B>,
    series: &Series,
    (x, y): Spot,
    width: f64,
) -> Result<()> {
    let (style, middle) = (series.style, (x + width / 2.0, y));
    let patch = rectangle((x, y - 5.0), (x + width, y + 5.0));
    match &series.marks {
        Marks::Bars(..) | Marks::Arcs(_) => return canvas.fill(&patch, style.colour, 1.0),
        Marks::Dots(_) => return canvas.marker(middle, style, 3.5),
        Marks::Curve(points) => {
            if points.iter().any(|point| point.spread.is_some()) {
                canvas.fill(&patch, style.colour, BAND_OPACITY)?;
            }
            if points.len() <= MOST_MARKERS {
                canvas.marker(middle, style, 3.0)?;
            }
        }
        Marks::Level(_) | Marks::Rule(_) | Marks::Notes(_) | Marks::Cells(_) => {}
    }
    canvas.line(&[(x, y), (x + width, y)], style)
}
