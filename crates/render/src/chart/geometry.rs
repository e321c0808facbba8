//! Where a figure's title, legend and panels go. The legend has its own rows, clear of the data.

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;
use shardlab_core::error::Result;

use super::axis::Tick;
use super::canvas::{Canvas, Font, Position};
use super::plot_area::{self, PlotArea, TICK_FONT};
use super::style::{INK, MUTED};
use super::{Axis, Figure, Panel, Role, Series};

/// A swatch is the sample of a series that stands before its label in the legend.
const SWATCH_WIDTH: f64 = 28.0;
/// Panels are this far apart, which leaves room for the text of the last tick.
const GUTTER: f64 = 30.0;

const TITLE: Font = Font { size: 15.0, bold: true, colour: INK };
const SUBTITLE: Font = Font { size: 11.5, bold: false, colour: MUTED };

/// A layout holds the sizes that depend on where a figure will be seen. A unit is 1/96 of an inch.
pub struct PageLayout {
    /// If this is set, the figure has no title or subtitle, and its panels stand above each other.
    column_width: Option<f64>,
    margin: f64,
    line_height: f64,
    label: Font,
    /// The text of a tick on the y axis, such as a scheme's name, is clipped to this width.
    widest_tick: f64,
    /// A PNG file has this many pixels to a unit.
    pub(super) png_zoom: u32,
}

impl PageLayout {
    pub const PAGE: Self = Self {
        column_width: None,
        margin: 16.0,
        line_height: 18.0,
        label: Font { size: 12.0, bold: false, colour: INK },
        widest_tick: 330.0,
        png_zoom: 2,
    };
    /// The column of a two-column paper is 3.33 inches wide. At that size, the type has 8 points.
    pub const COLUMN: Self = Self {
        column_width: Some(320.0),
        margin: 4.0,
        line_height: 14.0,
        label: TICK_FONT,
        widest_tick: 160.0,
        png_zoom: 4,
    };
}

/// A figure's geometry gives its size and the position of each of its parts. It is worked out from the
/// top down before anything is drawn, because a backend needs the size first.
pub(super) struct FigureGeometry<'a> {
    figure: &'a Figure,
    layout: &'a PageLayout,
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
    pub fn new(figure: &'a Figure, layout: &'a PageLayout) -> Self {
        let columns = match figure.panels.len() {
            _ if layout.column_width.is_some() => 1,
            0 | 1 => 1,
            3 => 3,
            _ => 2,
        };
        let tick_width = widest_tick(&figure.y).min(layout.widest_tick);
        let label_width = if figure.y.label.is_empty() { 0.0 } else { layout.line_height + 6.0 };
        let left = layout.margin + label_width + tick_width + 8.0;
        let (panel_width, width) = match layout.column_width {
            // The text of the last tick reaches past the panel.
            Some(width) => (width - left - widest_tick(&figure.x) / 2.0, width),
            None => {
                let panel_width = panel_width(columns, tick_width);
                (panel_width, (left + (panel_width + GUTTER) * columns as f64).ceil())
            }
        };
        let mut geometry = Self {
            figure,
            layout,
            width,
            height: layout.margin,
            heading: Vec::new(),
            legend: Vec::new(),
            plot_areas: Vec::new(),
            columns,
        };
        if layout.column_width.is_none() {
            geometry.add_heading(&figure.title, TITLE, 22.0);
            geometry.add_heading(&figure.subtitle, SUBTITLE, 16.0);
            geometry.height += 6.0;
        }
        geometry.add_legend();
        geometry.add_panels(left, panel_width);
        geometry
    }

    fn add_heading(&mut self, text: &str, font: Font, line_height: f64) {
        for text in font.wrap(text, self.width - 2.0 * self.layout.margin) {
            self.heading.push(HeadingLine {
                text,
                position: (self.layout.margin, self.height + line_height / 2.0),
                font,
            });
            self.height += line_height;
        }
    }

    fn add_legend(&mut self) {
        let PageLayout { margin, line_height, label: font, .. } = *self.layout;
        // No entry fits at this x, so the first one starts a row.
        let mut x = f64::INFINITY;
        for series in self.figure.panels.iter().flat_map(|panel| &panel.series) {
            if series.label.is_empty() || self.legend.iter().any(|entry| entry.series.label == series.label) {
                continue;
            }
            let label = font.clip(&series.label, self.width - 2.0 * margin - SWATCH_WIDTH - 6.0);
            let width = SWATCH_WIDTH + 6.0 + font.width(&label);
            if x + width > self.width - margin {
                x = margin;
                self.height += line_height;
            }
            self.legend.push(LegendEntry { series, label, position: (x, self.height - line_height / 2.0) });
            x += width + line_height;
        }
    }

    fn add_panels(&mut self, left: f64, width: f64) {
        let figure = self.figure;
        let is_bare = self.layout.column_width.is_some();
        let height = match figure.y.row_count() {
            Some(rows) => {
                let lines = |tick: &Tick| plot_area::tick_lines(&tick.text, self.layout.widest_tick).len();
                let of_text = 2.0 + 12.0 * figure.y.ticks.iter().map(lines).max().unwrap_or(1) as f64;
                let of_markers = row_height(&figure.panels) * if is_bare { 0.75 } else { 1.0 };
                rows as f64 * of_markers.max(of_text)
            }
            None if is_bare => {
                if figure.panels.len() > 1 {
                    150.0
                } else {
                    180.0
                }
            }
            None if figure.panels.len() > self.columns => 250.0,
            None => 320.0,
        };
        for panels in figure.panels.chunks(self.columns) {
            let needs_no_title = is_bare && panels[0].title.is_empty();
            let top = self.height + if needs_no_title { 8.0 } else { self.layout.line_height + 12.0 };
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
            self.height = top
                + height
                + if figure.x.is_absent() {
                    0.0
                } else {
                    self.x_label_drop() + self.layout.line_height - 6.0
                };
        }
    }

    /// Returns how far below a panel the label of its x axis is.
    fn x_label_drop(&self) -> f64 {
        self.layout.line_height + 16.0
    }

    /// Returns the width and the height.
    pub fn size(&self) -> (u32, u32) {
        (self.width as u32, (self.height + 6.0) as u32)
    }

    pub fn draw<Backend: DrawingBackend>(&self, canvas: &Canvas<Backend>) -> Result<()> {
        let font = self.layout.label;
        let title_font = Font { bold: true, ..font };
        canvas.clear()?;
        for line in &self.heading {
            canvas.text(&line.text, line.position, line.font, HPos::Left)?;
        }
        for entry in &self.legend {
            let (x, y) = entry.position;
            plot_area::draw_swatch(canvas, entry.series, (x, y), SWATCH_WIDTH)?;
            canvas.text(&entry.label, (x + SWATCH_WIDTH + 6.0, y), font, HPos::Left)?;
        }
        for (index, (panel, area)) in self.figure.panels.iter().zip(&self.plot_areas).enumerate() {
            let title_left = if self.layout.column_width.is_some() { self.layout.margin } else { area.left };
            let title = title_font.clip(&panel.title, area.left + area.width - title_left);
            canvas.text(&title, (title_left, area.top - 11.0), title_font, HPos::Left)?;
            // Under a narrow panel, a long label moves left to stay on the page.
            let centre =
                (area.left + area.width / 2.0).min(self.width - font.width(&area.x.label) / 2.0 - 2.0);
            let under_centre = (centre, area.top + area.height + self.x_label_drop());
            canvas.text(&area.x.label, under_centre, font, HPos::Center)?;
            // The panels of a row share the y axis, so only the first is labelled.
            if index % self.columns == 0 {
                let label = font.clip(&area.y.label, area.height + 60.0);
                canvas.upright_text(
                    &label,
                    (self.layout.margin + 7.0, area.top + area.height / 2.0),
                    font,
                )?;
                area.draw_y_ticks(canvas, self.layout.widest_tick)?;
            }
            area.draw(canvas, panel)?;
        }
        canvas.finish()
    }
}

fn widest_tick(axis: &Axis) -> f64 {
    axis.ticks.iter().map(|tick| TICK_FONT.width(&tick.text)).fold(0.0, f64::max)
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

/// A row grows with the series that the legend tells apart. Theory and bounds need no room.
fn row_height(panels: &[Panel]) -> f64 {
    let mut most_series = 0;
    for panel in panels {
        let count = panel
            .series
            .iter()
            .filter(|series| series.role() == Role::Measured && !series.label.is_empty())
            .count();
        most_series = most_series.max(count);
    }
    (9.0 + 6.0 * most_series as f64).clamp(22.0, 60.0)
}
