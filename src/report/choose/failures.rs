//! Charts of replicas and cascades.

use super::comparisons::setting;
use super::metric::option_name;
use super::styles;
use crate::report::chart::{Axis, Figure, Marks, PALETTE_SIZE, Panel, Point, Scaling, Series, Style, Unit};
use crate::report::data::{Data, View};
use crate::report::sweep::spaced;
use crate::text::counted;

/// The balance of the copies against the chance of losing some, with a curve for each sweep.
pub(super) fn replica_trades(data: &Data) -> Vec<Figure> {
    let (keys, mut figures) = (data.keys(), Vec::new());
    let Some(&(replicas, copies)) = data.study("replicas").first() else { return figures };
    let sweep = data.schemes.sweeps.first();
    let mut curves: Vec<(String, Vec<(f64, usize)>)> = sweep
        .iter()
        .flat_map(|sweep| &sweep.families)
        .map(|family| (family.common.to_string(), family.members.clone()))
        .collect();
    for &scheme in &data.schemes.landmarks {
        if !curves.iter().any(|(_, members)| members.iter().any(|member| member.1 == scheme)) {
            curves.push((data.schemes.labels[scheme].clone(), vec![(0.0, scheme)]));
        }
    }
    let Some(&(label, failures)) = data.study("fail-any").first() else { return figures };
    for cluster in data.shown_clusters() {
        let point = |scheme| {
            let [x, y] = [(label, "loss_chance"), (replicas, "copies_max_mean")]
                .map(|(event, metric)| data.mean(scheme, cluster, keys.after(event, metric)));
            Some(Point { x: x?, y: y?, spread: None })
        };
        let measured: Vec<_> =
            curves.iter().filter(|(_, members)| point(members[0].1).is_some()).take(PALETTE_SIZE).collect();
        let styles = styles(data, &Vec::from_iter(measured.iter().map(|(_, members)| members[0].1)));
        let (mut series, mut all) = (Vec::new(), Vec::new());
        for ((name, members), style) in measured.into_iter().zip(styles) {
            let points: Vec<Point> = members.iter().filter_map(|member| point(member.1)).collect();
            all.extend(&points);
            let note = |&(value, scheme): &(f64, usize)| {
                Some((point(scheme).filter(|_| members.len() > 1)?, value.to_string()))
            };
            series.push(Series { label: name.clone(), style, marks: Marks::Curve(points) });
            series.push(Series {
                label: String::new(),
                style,
                marks: Marks::Notes(spaced(members, 10).iter().filter_map(note).collect()),
            });
        }
        let (xs, ys): (Vec<f64>, Vec<f64>) = all.iter().map(|point: &Point| (point.x, point.y)).unzip();
        let numbers = sweep
            .map(|sweep| format!(" The numbers are {}.", option_name(&sweep.option)))
            .unwrap_or_default();
        figures.extend((!xs.is_empty()).then(|| Figure {
            name: format!("replica trade {}", data.clusters[cluster].0),
            title: format!("Balance of {copies} copies, against the chance of losing them all"),
            subtitle: format!(
                "{}Means of {}.{numbers} Lower and further left is better.",
                setting(data, cluster),
                counted(data.trials(), "trial")
            ),
            x: Axis::fit(
                &format!("chance that some key loses every copy when {failures} nodes fail"),
                Unit::Percent,
                Scaling::Linear,
                &xs,
                &[],
            ),
            y: Axis::fit("max / mean of copies", Unit::Plain, Scaling::Ratio, &ys, &[]),
            panels: vec![Panel::new("", series)],
        }));
    }
    figures
}

/// Heat maps of schemes against headroom.
pub(super) fn cascades(data: &Data) -> Vec<Figure> {
    let mut headrooms = data.study("cascade");
    headrooms.sort_by(|a, b| a.1.total_cmp(&b.1));
    let headrooms = spaced(&headrooms, 10);
    let views: Vec<View> =
        [data.keys()].into_iter().chain(data.weighted_views().into_iter().take(1)).collect();
    let wanted =
        data.shown_clusters().into_iter().flat_map(|cluster| views.iter().map(move |&view| (cluster, view)));
    wanted.filter_map(|(cluster, view)| heat_maps(data, cluster, view, &headrooms)).collect()
}

fn heat_maps(data: &Data, cluster: usize, view: View, headrooms: &[(&str, f64)]) -> Option<Figure> {
    let first = view.after(headrooms.first()?.0, "collapse");
    let schemes: Vec<usize> =
        (0..data.schemes.specs.len()).filter(|&scheme| data.row(scheme, cluster, first).is_some()).collect();
    let schemes = if schemes.len() > 24 {
        spaced(
            &Vec::from_iter(schemes.into_iter().filter(|scheme| data.schemes.landmarks.contains(scheme))),
            24,
        )
    } else {
        schemes
    };
    schemes.first()?;
    let panel = |title: &str, metric, full: f64, text: fn(f64) -> String| {
        let mut cells = Vec::new();
        for (row, &scheme) in schemes.iter().enumerate() {
            for (column, (label, _)) in headrooms.iter().enumerate() {
                cells.extend(
                    data.mean(scheme, cluster, view.after(label, metric))
                        .map(|mean| (column, row, mean / full, text(mean))),
                );
            }
        }
        Panel::new(
            title,
            vec![Series { label: String::new(), style: Style::BOUND, marks: Marks::Cells(cells) }],
        )
    };
    let (label, nodes) = data.clusters[cluster];
    Some(Figure {
        name: format!("cascade {} {label}", data.view_slug(view)),
        title: "What one failure sets off".into(),
        subtitle: format!(
            "On {}, over {}; means of {}. Each node can carry its fair load plus the headroom, and overloaded survivors fail in turn. Keys that go unserved, as under slots, load no survivor. Paler is better.",
            data.cluster_name(cluster),
            data.view_name(view),
            counted(data.trials(), "trial")
        ),
        x: Axis::columns(
            "headroom",
            headrooms
                .iter()
                .map(|(_, share)| format!("{}%", crate::results::rounded(share * 100.0, 6)))
                .collect(),
        ),
        y: Axis::rows("", schemes.iter().map(|&scheme| data.schemes.labels[scheme].clone()).collect()),
        panels: vec![
            panel("Chance of total collapse", "collapse", 1.0, chance),
            panel("Nodes lost, with the first", "nodes_lost", nodes as f64, |mean| {
                format!("{mean:.*}", usize::from(mean < 99.95))
            }),
        ],
    })
}

/// Only never and always read as 0% and 100%.
fn chance(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 0.0 => "<1%".to_owned(),
        100.0 if share < 1.0 => ">99%".to_owned(),
        whole => format!("{whole}%"),
    }
}
