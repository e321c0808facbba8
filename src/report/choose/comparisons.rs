//! Charts that set the schemes side by side, one to a row.

use super::metric::look;
use crate::report::chart::{Axis, Figure, Marks, Panel, Point, Series, Style};
use crate::report::data::{Data, Quantity};
use crate::report::sweep::spaced;
use crate::text::counted;

const MOST_ROWS: usize = 60;

/// One panel to be: its title, its cluster, and the quantities that each get a marker in a row.
type Facet<'a> = (String, usize, Vec<(String, Quantity<'a>)>);

pub(super) fn of_schemes(data: &Data) -> Vec<Figure> {
    let mut figures = Vec::new();
    let clusters = data.shown_clusters();
    let (requests, layouts): (Vec<_>, Vec<_>) =
        data.views().into_iter().partition(|view| ["requests", "bytes"].contains(&view.measure));
    for views in [layouts, requests].iter().filter(|views| !views.is_empty()) {
        let markers: Vec<_> =
            views.iter().map(|&view| (data.view_name(view), view.balance("max_mean"))).collect();
        let facets: Vec<Facet> =
            clusters.iter().map(|&cluster| (data.cluster_name(cluster), cluster, markers.clone())).collect();
        let name = format!("max_mean {}", views[0].measure);
        figures.extend(figure(data, &name, "Load on the busiest node, by scheme", "", &facets));
    }

    let keys = data.keys();
    let clusters = if data.node_sweep().is_some() { vec![data.focus()] } else { clusters };
    for cluster in clusters {
        let over = setting(data, cluster);
        let facet = |change, metrics: &[(&str, &'static str)]| -> Facet {
            let markers =
                metrics.iter().map(|&(label, metric)| (label.to_owned(), keys.after(change, metric)));
            (str::to_owned(change), cluster, markers.collect())
        };
        let metrics = [("moved", "moved"), ("moved needlessly", "needless"), ("unserved", "unserved")];
        let facets: Vec<Facet> = data.changes.iter().take(8).map(|change| facet(change, &metrics)).collect();
        figures.extend(figure(
            data,
            &format!("moved {}", data.clusters[cluster].0),
            "What each change moves, by scheme",
            &over,
            &facets,
        ));

        let failures = data.changes.iter().filter(|change| change.starts_with("fail")).take(8);
        let facets: Vec<Facet> = failures.map(|change| facet(change, &[("", "max_mean")])).collect();
        let name = format!("worst survivor {}", data.clusters[cluster].0);
        figures.extend(figure(data, &name, "Load on the worst survivor, by scheme", &over, &facets));
    }
    figures
}

/// Balance, movement and memory in one chart, with the most even scheme first.
pub(super) fn of_costs(data: &Data) -> Vec<Figure> {
    let (keys, mut figures) = (data.keys(), Vec::new());
    let Some(change) = data.changes.first() else { return figures };
    let quantities = [keys.balance("max_mean"), keys.after(change, "moved"), keys.balance("memory_bytes")];
    for cluster in if data.node_sweep().is_some() { vec![data.focus()] } else { data.shown_clusters() } {
        let ranked = data
            .schemes
            .landmarks
            .iter()
            .filter_map(|&scheme| Some((data.mean(scheme, cluster, quantities[0])?, scheme)));
        let mut ranked: Vec<(f64, usize)> = spaced(&ranked.collect::<Vec<_>>(), MOST_ROWS);
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let schemes: Vec<usize> = ranked.into_iter().map(|(_, scheme)| scheme).collect();
        let panel = |(quantity, title): (Quantity, String)| {
            let mut panel = panel(data, &schemes, &(title, cluster, vec![(String::new(), quantity)]));
            panel.own_x = Some(look(quantity).axis(std::slice::from_ref(&panel)));
            panel
        };
        let titles = ["Balance".to_owned(), format!("Movement in {change}"), "Memory".to_owned()];
        if schemes.len() > 1 {
            let (name, over) = (format!("costs {}", data.clusters[cluster].0), setting(data, cluster));
            let panels = quantities.into_iter().zip(titles).map(panel).collect();
            let title = "Balance against movement against memory";
            let mut figure =
                rows_figure(data, &name, title, &over, &schemes, keys.balance("max_mean"), panels);
            figure.subtitle += super::unserved_caveat(data, &[change]);
            figures.push(figure);
        }
    }
    figures
}

pub(super) fn setting(data: &Data, cluster: usize) -> String {
    format!("On {}, over {}. ", data.cluster_name(cluster), data.view_name(data.keys()))
}

fn figure(data: &Data, name: &str, title: &str, over: &str, facets: &[Facet]) -> Option<Figure> {
    let appears = |&scheme: &usize| {
        facets.iter().any(|(_, cluster, markers)| {
            markers.iter().any(|marker| data.row(scheme, *cluster, marker.1).is_some())
        })
    };
    let schemes =
        spaced(&data.schemes.landmarks.iter().copied().filter(appears).collect::<Vec<_>>(), MOST_ROWS);
    schemes.first()?;
    let panels: Vec<Panel> = facets.iter().map(|facet| panel(data, &schemes, facet)).collect();
    let mut figure = rows_figure(data, name, title, over, &schemes, facets[0].2[0].1, panels);
    figure.subtitle +=
        super::unserved_caveat(data, &Vec::from_iter(facets.iter().map(|facet| facet.2[0].1.change)));
    Some(figure)
}

fn rows_figure(
    data: &Data,
    name: &str,
    title: &str,
    over: &str,
    schemes: &[usize],
    x: Quantity,
    panels: Vec<Panel>,
) -> Figure {
    let whiskers = if data.trials() > 1 { "; a whisker holds the middle 90% of them" } else { "" };
    Figure {
        name: format!("{name} by scheme"),
        title: title.to_owned(),
        subtitle: format!(
            "{over}Markers are means of {}{whiskers}. Lower is better.",
            counted(data.trials(), "trial")
        ),
        x: look(x).axis(&panels),
        y: Axis::rows("", schemes.iter().map(|&scheme| data.schemes.labels[scheme].clone()).collect()),
        panels,
    }
}

fn panel(data: &Data, schemes: &[usize], (title, cluster, markers): &Facet) -> Panel {
    let has_rows = |(_, (_, quantity)): &(usize, &(String, Quantity))| {
        schemes.iter().any(|&scheme| data.row(scheme, *cluster, *quantity).is_some())
    };
    let shown: Vec<_> = markers.iter().enumerate().filter(has_rows).collect();
    let (mut series, mut theory) = (Vec::new(), Vec::new());
    for (place, &(number, (label, quantity))) in shown.iter().enumerate() {
        // The markers of a row are spread over its height, so that equal values all show.
        let offset = 0.75 * ((place as f64 + 0.5) / shown.len() as f64 - 0.5);
        let dot = |(row, &scheme): (usize, &usize)| {
            let found = data.statistics(scheme, *cluster, *quantity)?;
            Some(Point { x: found.mean, y: row as f64 + offset, spread: Some((found.p05, found.p95)) })
        };
        let marks = Marks::Dots(schemes.iter().enumerate().filter_map(dot).collect());
        series.push(Series { label: label.clone(), style: Style::numbered([1, 0, 2, 3][number % 4]), marks });
        let tick = |(row, &scheme): (usize, &usize)| {
            Some(Point {
                x: data.row(scheme, *cluster, *quantity)?.theory?,
                y: row as f64 + offset,
                spread: None,
            })
        };
        let ticks: Vec<Point> = schemes.iter().enumerate().filter_map(tick).collect();
        if !ticks.is_empty() {
            theory.push(Series {
                label: "theory".into(),
                style: Style::THEORY_TICK,
                marks: Marks::Dots(ticks),
            });
        }
    }
    series.extend(theory);
    let first = markers[0].1;
    let ideal = Quantity { metric: "ideal", ..first };
    let ideal = schemes
        .iter()
        .find_map(|&scheme| data.mean(scheme, *cluster, ideal))
        .filter(|_| first.metric == "moved");
    series.extend(ideal.map(|x| Series {
        label: "ideal".into(),
        style: Style::BOUND,
        marks: Marks::Rule(x),
    }));
    Panel::new(title, series)
}
