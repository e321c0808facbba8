//! Where a figure's title, legend and panels go. The legend has its own rows, clear of the data.

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Font, Position};
use super::plot_area::{self, PlotArea, TICK_FONT};
use super::style::{INK, MUTED};
use super::{Figure, Panel, Role, Series};
use crate::error::Result;

const MARGIN: f64 = 16.0;
const LINE_HEIGHT: f64 = 18.0;
/// A swatch is the sample of a series that stands before its label in the legend.
const SWATCH_WIDTH: f64 = 28.0;
/// Panels are this far apart, which leaves room for the text of the last tick.
const GUTTER: f64 = 30.0;
/// The ticks and the label under a panel take this much height.
const X_AXIS_HEIGHT: f64 = 46.0;
/// The text of a tick on the y axis, such as a scheme's name, is clipped to this width.
const WIDEST_TICK: f64 = 330.0;

const TITLE: Font = Font { size: 15.0, bold: true, colour: INK };
const SUBTITLE: Font = Font { size: 11.5, bold: false, colour: MUTED };
const LABEL: Font = Font { size: 12.0, bold: false, colour: INK };
const PANEL_TITLE: Font = Font { size: 12.0, bold: true, colour: INK };

/// A figure's geometry gives its size and the position of each of its parts. It is worked out from the
/// top down before anything is drawn, because a backend needs the size first.
pub(super) struct FigureGeometry<'a> {
    figure: &'a Figure,
    width: f64,
    /// This grows as each part is added.
    height: f64,
    heading: Vec<HeadingLine>,
    legend: Vec<LegendEntry<'a>>,
    /// There is one for each panel.
    plot_areas: Vec<PlotArea<'a>>,
    columns: usize,
}

struct HeadingLine {
    text: String,
    position: Position,
    font: Font,
}

struct LegendEntry<'a> {
    series: &'a Series,
    label: String,
    position: Position,
}

impl<'a> FigureGeometry<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let columns = match figure.panels.len() {
            0 | 1 => 1,
            3 => 3,
            _ => 2,
        };
        let tick_width = y_tick_width(figure);
        let label_width = if figure.y.label.is_empty() { 0.0 } else { 24.0 };
        let left = MARGIN + label_width + tick_width + 8.0;
        let panel_width = panel_width(columns, tick_width);
        let mut geometry = Self {
            figure,
            width: (left + (panel_width + GUTTER) * columns as f64).ceil(),
            height: MARGIN,
            heading: Vec::new(),
            legend: Vec::new(),
            plot_areas: Vec::new(),
            columns,
        };
        geometry.add_heading(&figure.title, TITLE, 22.0);
        geometry.add_heading(&figure.subtitle, SUBTITLE, 16.0);
        geometry.add_legend();
        geometry.add_panels(left, panel_width);
        geometry
    }

    fn add_heading(&mut self, text: &str, font: Font, line_height: f64) {
        for text in font.wrap(text, self.width - 2.0 * MARGIN) {
            self.heading.push(HeadingLine {
                text,
                position: (MARGIN, self.height + line_height / 2.0),
                font,
            });
            self.height += line_height;
        }
    }

    fn add_legend(&mut self) {
        self.height += 6.0;
        // No entry fits at this x, so the first one starts a row.
        let mut x = f64::INFINITY;
        for series in self.figure.panels.iter().flat_map(|panel| &panel.series) {
            if series.label.is_empty() || self.legend.iter().any(|entry| entry.series.label == series.label) {
                continue;
            }
            let label = LABEL.clip(&series.label, self.width - 2.0 * MARGIN - SWATCH_WIDTH - 6.0);
            let width = SWATCH_WIDTH + 6.0 + LABEL.width(&label);
            if x + width > self.width - MARGIN {
                x = MARGIN;
                self.height += LINE_HEIGHT;
            }
            self.legend.push(LegendEntry { series, label, position: (x, self.height - LINE_HEIGHT / 2.0) });
            x += width + 18.0;
        }
    }

    fn add_panels(&mut self, left: f64, width: f64) {
        let figure = self.figure;
        let height = match figure.y.row_count() {
            Some(rows) => rows as f64 * row_height(&figure.panels),
            None if figure.panels.len() > self.columns => 250.0,
            None => 320.0,
        };
        for panels in figure.panels.chunks(self.columns) {
            let top = self.height + LINE_HEIGHT + 12.0;
            for (column, panel) in panels.iter().enumerate() {
                self.plot_areas.push(PlotArea {
                    left: left + column as f64 * (width + GUTTER),
                    top,
                    width,
                    height,
                    x: panel.own_x.as_ref().unwrap_or(&figure.x),
                    y: &figure.y,
                });
            }
            self.height = top + height + if figure.x.is_absent() { 0.0 } else { X_AXIS_HEIGHT };
        }
    }

    /// Returns the width and the height.
    pub fn size(&self) -> (u32, u32) {
        (self.width as u32, (self.height + 6.0) as u32)
    }

    pub fn draw<Backend: DrawingBackend>(&self, canvas: &Canvas<Backend>) -> Result<()> {
        canvas.clear()?;
        for line in &self.heading {
            canvas.text(&line.text, line.position, line.font, HPos::Left)?;
        }
        for entry in &self.legend {
            let (x, y) = entry.position;
            plot_area::draw_swatch(canvas, entry.series, (x, y), SWATCH_WIDTH)?;
            canvas.text(&entry.label, (x + SWATCH_WIDTH + 6.0, y), LABEL, HPos::Left)?;
        }
        for (index, (panel, area)) in self.figure.panels.iter().zip(&self.plot_areas).enumerate() {
            let title = PANEL_TITLE.clip(&panel.title, area.width);
            canvas.text(&title, (area.left, area.top - 11.0), PANEL_TITLE, HPos::Left)?;
            let under_centre = (area.left + area.width / 2.0, area.top + area.height + 34.0);
            canvas.text(&area.x.label, under_centre, LABEL, HPos::Center)?;
            // The panels of a row share the y axis, so only the first is labelled.
            if index % self.columns == 0 {
                let label = LABEL.clip(&area.y.label, area.height + 60.0);
                canvas.upright_text(&label, (MARGIN + 7.0, area.top + area.height / 2.0), LABEL)?;
                area.draw_y_ticks(canvas, WIDEST_TICK)?;
            }
            area.draw(canvas, panel)?;
        }
        canvas.finish()
    }
}

fn y_tick_width(figure: &Figure) -> f64 {
    let widest = figure.y.ticks.iter().map(|tick| TICK_FONT.width(&tick.text)).fold(0.0, f64::max);
    widest.min(WIDEST_TICK)
}

/// Long names on the y axis take half of their extra width from the panels, and add the rest to the figure.
fn panel_width(columns: usize, tick_width: f64) -> f64 {
    let full_width = match columns {
        1 => 620.0,
        2 => 390.0,
        _ => 280.0,
    };
    full_width - (tick_width - 60.0).max(0.0) / (2 * columns) as f64
}

/// A row grows with the series in it. Theory is drawn level with its measurement, so it needs no room.
fn row_height(panels: &[Panel]) -> f64 {
    let mut most_series = 0;
    for panel in panels {
        let count = panel.series.iter().filter(|series| series.role() != Role::Theory).count();
        most_series = most_series.max(count);
    }
    (9.0 + 6.0 * most_series as f64).clamp(22.0, 36.0)
}
