//! Heat maps of what one failure sets off, with a row for each scheme and a column for each headroom.

use shardlab_core::text::{counted, rounded};
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Series, Square, Style};

use super::metric;
use crate::report::data::{Data, LoadKind};
use crate::report::events::Cascade;
use crate::report::sweep::evenly_spaced;
use crate::results::Metric;
use crate::study::cascade::{COLLAPSE, NODES_LOST};

const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 10;

/// A grid holds the rows and columns that both panels of a chart share.
struct Grid<'a> {
    cluster: usize,
    load: LoadKind,
    schemes: Vec<usize>,
    cascades: &'a [Cascade<'a>],
}

/// Returns charts for each cluster: one by keys, and one by the first weighted load.
pub(super) fn heat_maps(data: &Data) -> Vec<Figure> {
    let mut cascades = data.events.cascades.clone();
    cascades.sort_by(|a, b| a.headroom.total_cmp(&b.headroom));
    let cascades = evenly_spaced(&cascades, MOST_COLUMNS);
    let Some(first_cascade) = cascades.first() else { return Vec::new() };

    let mut loads = vec![data.keys()];
    loads.extend(data.weighted_loads().first());
    let mut figures = Vec::new();
    for cluster in data.shown_clusters() {
        for &load in &loads {
            let schemes = shown_schemes(data, cluster, load, first_cascade);
            if !schemes.is_empty() {
                figures.push(figure(data, &Grid { cluster, load, schemes, cascades: &cascades }));
            }
        }
    }
    figures
}

/// Returns every scheme that was measured if they all fit, and otherwise only representatives.
fn shown_schemes(data: &Data, cluster: usize, load: LoadKind, cascade: &Cascade) -> Vec<usize> {
    let query = load.after(cascade.label, COLLAPSE);
    let mut schemes: Vec<usize> = (0..data.schemes.specs.len()).collect();
    schemes.retain(|&scheme| data.row(scheme, cluster, query).is_some());
    if schemes.len() > MOST_ROWS {
        schemes.retain(|scheme| data.schemes.representatives.contains(scheme));
    }
    evenly_spaced(&schemes, MOST_ROWS)
}

fn figure(data: &Data, grid: &Grid) -> Figure {
    let cluster = data.clusters[grid.cluster];
    let headrooms = grid.cascades.iter().map(|cascade| format!("{}%", rounded(cascade.headroom * 100.0, 6)));
    Figure {
        name: format!("cascade {} {}", data.load_slug(grid.load), cluster.label),
        title: "What one failure sets off".into(),
        subtitle: format!(
            "On {}, over {}; means of {}. Each node can carry its fair load plus the headroom, and overloaded \
             survivors fail in turn. Keys that go unserved, as under slots, load no survivor. Paler is better.",
            cluster.name(),
            data.load_name(grid.load),
            counted(data.trials(), "trial")
        ),
        x: Axis::columns("headroom", headrooms.collect()),
        y: Axis::rows("", data.schemes.labels_of(&grid.schemes)),
        panels: vec![panel(data, grid, COLLAPSE, 1.0), panel(data, grid, NODES_LOST, cluster.nodes as f64)],
    }
}

/// A square is darkest where the metric reaches `worst`.
fn panel(data: &Data, grid: &Grid, metric: Metric, worst: f64) -> Panel {
    let mut squares = Vec::new();
    for (row, &scheme) in grid.schemes.iter().enumerate() {
        for (column, cascade) in grid.cascades.iter().enumerate() {
            if let Some(mean) = data.mean(scheme, grid.cluster, grid.load.after(cascade.label, metric)) {
                squares.push(Square {
                    column,
                    row,
                    heat: mean / worst,
                    text: metric::format_briefly(metric, mean),
                });
            }
        }
    }
    let title = metric::title(grid.load.after(grid.cascades[0].label, metric));
    Panel::new(title, vec![Series::new("", Style::BOUND, Marks::HeatMap(squares))])
}
