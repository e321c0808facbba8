//! Where a figure's title, legend and panels go. The legend has its own rows, clear of the data.

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Spot, Type};
use super::plot::{self, Frame, TICK_TYPE};
use super::style::{INK, MUTED};
use super::{Figure, Panel, Series};
use crate::error::Result;

const MARGIN: f64 = 16.0;
const LINE: f64 = 18.0;
const SWATCH: f64 = 28.0;
/// Between panels, for the last tick's text.
const GUTTER: f64 = 30.0;
/// Under a panel, for its ticks and the axis's label.
const FOOT: f64 = 46.0;
const WIDEST_TICK: f64 = 330.0;

const TITLE: Type = Type { size: 15.0, bold: true, colour: INK };
const SUBTITLE: Type = Type { size: 11.5, bold: false, colour: MUTED };
const LABEL: Type = Type { size: 12.0, bold: false, colour: INK };
const PANEL_TITLE: Type = Type { size: 12.0, bold: true, colour: INK };

pub(super) struct Layout<'a> {
    figure: &'a Figure,
    width: f64,
    height: f64,
    heading: Vec<(String, Spot, Type)>,
    legend: Vec<(&'a Series, String, Spot)>,
    frames: Vec<Frame<'a>>,
    columns: usize,
}

impl<'a> Layout<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let count = figure.panels.len();
        let columns = if count == 3 { 3 } else { count.clamp(1, 2) };
        let ticks =
            figure.y.ticks.iter().map(|(_, text)| TICK_TYPE.width(text)).fold(0.0, f64::max).min(WIDEST_TICK);
        let left = MARGIN + if figure.y.label.is_empty() { 0.0 } else { 24.0 } + ticks + 8.0;
        let panel_width = [620.0, 390.0, 280.0][columns - 1] - (ticks - 60.0).max(0.0) / (2 * columns) as f64;
        let width = (left + (panel_width + GUTTER) * columns as f64).ceil();
        let mut layout = Self {
            figure,
            width,
            height: MARGIN,
            heading: Vec::new(),
            legend: Vec::new(),
            frames: Vec::new(),
            columns,
        };
        layout.add_heading(&figure.title, TITLE, 22.0);
        layout.add_heading(&figure.subtitle, SUBTITLE, 16.0);
        layout.add_legend();

        let labelled =
            |panel: &Panel| panel.series.iter().filter(|series| !series.label.starts_with("theory")).count();
        let series = figure.panels.iter().map(labelled).max().unwrap_or(1) as f64;
        let row_height = (9.0 + 6.0 * series).clamp(22.0, 36.0);
        let height = figure
            .y
            .row_count()
            .map_or(if count > columns { 250.0 } else { 320.0 }, |rows| rows as f64 * row_height);
        for panels in figure.panels.chunks(columns) {
            let top = layout.height + LINE + 12.0;
            let frame = |(column, panel): (usize, &'a Panel)| {
                let left = left + column as f64 * (panel_width + GUTTER);
                Frame {
                    left,
                    top,
                    width: panel_width,
                    height,
                    x: panel.own_x.as_ref().unwrap_or(&figure.x),
                    y: &figure.y,
                }
            };
            layout.frames.extend(panels.iter().enumerate().map(frame));
            layout.height = top + height + if figure.x.is_absent() { 0.0 } else { FOOT };
        }
        layout
    }

    fn add_heading(&mut self, text: &str, kind: Type, line_height: f64) {
        for line in kind.wrap(text, self.width - 2.0 * MARGIN) {
            self.heading.push((line, (MARGIN, self.height + line_height / 2.0), kind));
            self.height += line_height;
        }
    }

    fn add_legend(&mut self) {
        let all = self
            .figure
            .panels
            .iter()
            .flat_map(|panel| &panel.series)
            .filter(|series| !series.label.is_empty());
        let mut x = f64::INFINITY;
        self.height += 6.0;
        for (label, series) in crate::group::by_key(all, |series| &series.label) {
            let label = LABEL.clip(label, self.width - 2.0 * MARGIN - SWATCH - 6.0);
            let width = SWATCH + 6.0 + LABEL.width(&label);
            if x + width > self.width - MARGIN {
                x = MARGIN;
                self.height += LINE;
            }
            self.legend.push((series[0], label, (x, self.height - LINE / 2.0)));
            x += width + 18.0;
        }
    }

    pub fn size(&self) -> (u32, u32) {
        (self.width as u32, (self.height + 6.0) as u32)
    }

    pub fn draw<Backend: DrawingBackend>(&self, canvas: &Canvas<Backend>) -> Result<()> {
        canvas.clear()?;
        for (text, at, kind) in &self.heading {
            canvas.text(text, *at, *kind, HPos::Left)?;
        }
        for &(series, ref label, (x, y)) in &self.legend {
            plot::swatch(canvas, series, (x, y), SWATCH)?;
            canvas.text(label, (x + SWATCH + 6.0, y), LABEL, HPos::Left)?;
        }
        for (index, (panel, frame)) in self.figure.panels.iter().zip(&self.frames).enumerate() {
            let centre = (frame.left + frame.width / 2.0, frame.top + frame.height / 2.0);
            let title = PANEL_TITLE.clip(&panel.title, frame.width);
            canvas.text(&title, (frame.left, frame.top - 11.0), PANEL_TITLE, HPos::Left)?;
            canvas.text(&frame.x.label, (centre.0, frame.top + frame.height + 34.0), LABEL, HPos::Center)?;
            if index % self.columns == 0 {
                canvas.upright_text(
                    &LABEL.clip(&self.figure.y.label, frame.height + 60.0),
                    (MARGIN + 7.0, centre.1),
                    LABEL,
                )?;
                frame.label_rows(canvas, WIDEST_TICK)?;
            }
            frame.draw(canvas, panel)?;
        }
        canvas.finish()
    }
}
