//! Charts of the balance of copies against the chance of losing them all.

use shardlab_core::spec::Spec;
use shardlab_core::text::counted;
use shardlab_render::chart::{Axis, Figure, Marks, Note, Panel, Point, Scaling, Series, Unit};

use super::{cluster_and_keys, metric};
use crate::report::data::{Data, Query};
use crate::report::events::{RandomFailures, Replication};
use crate::report::scheme_styles::MOST_CURVES;
use crate::report::sweep::{Member, evenly_spaced};
use crate::study::replicas::{COPIES_MAX_MEAN, LOSS_CHANCE};

/// At most this many points of a curve have the swept option's value written beside them.
const MOST_NOTES: usize = 10;

/// A curve joins the schemes of one family. A scheme outside the sweep is a curve of one point.
struct Curve {
    label: String,
    spec: Spec,
    members: Vec<Member>,
}

/// These say where a scheme's point is in the summary.
struct Coordinates<'a> {
    cluster: usize,
    x: Query<'a>,
    y: Query<'a>,
}

impl Coordinates<'_> {
    fn point(&self, data: &Data, member: &Member) -> Option<Point> {
        let x = data.mean(member.index, self.cluster, self.x)?;
        let y = data.mean(member.index, self.cluster, self.y)?;
        Some(Point::new(x, y))
    }
}

/// Returns one chart for each cluster, if the experiment has both copies and random failures.
pub(super) fn balance_against_loss(data: &Data) -> Vec<Figure> {
    let Some(replication) = data.events.replications.first() else { return Vec::new() };
    let Some(failures) = data.events.random_failures.first() else { return Vec::new() };
    let clusters = data.shown_clusters();
    clusters.into_iter().filter_map(|cluster| figure(data, cluster, replication, failures)).collect()
}

fn figure(
    data: &Data,
    cluster: usize,
    replication: &Replication,
    failures: &RandomFailures,
) -> Option<Figure> {
    let coordinates = Coordinates {
        cluster,
        x: data.keys().after(failures.label, LOSS_CHANCE),
        y: data.keys().after(replication.label, COPIES_MAX_MEAN),
    };
    let mut curves = curves(data);
    curves.retain(|curve| coordinates.point(data, &curve.members[0]).is_some());
    curves.truncate(MOST_CURVES);
    if curves.is_empty() {
        return None;
    }

    let (mut series, mut xs) = (Vec::new(), Vec::new());
    for (curve, style) in curves.iter().zip(data.styles_of_specs(curves.iter().map(|curve| &curve.spec))) {
        let points: Vec<Point> =
            curve.members.iter().filter_map(|member| coordinates.point(data, member)).collect();
        xs.extend(points.iter().map(|point| point.x));
        series.push(Series::new(&curve.label, style, Marks::Curve(points)));
        series.push(Series::new("", style, Marks::Notes(notes(data, curve, &coordinates))));
    }
    let panels = vec![Panel::new("", series)];

    let mut subtitle =
        format!("{}Means of {}.", cluster_and_keys(data, cluster), counted(data.trials(), "trial"));
    if let Some(sweep) = data.schemes.sweeps.first() {
        subtitle += &format!(" The numbers are {}.", metric::option_name(&sweep.option));
    }
    subtitle += " Lower and further left is better.";
    let x_label = format!("chance that some key loses every copy when {} nodes fail", failures.nodes);
    Some(Figure {
        name: format!("replica trade {}", data.clusters[cluster].label),
        title: format!("Balance of {} copies, against the chance of losing them all", replication.copies),
        subtitle,
        x: Axis::fit(&x_label, Unit::Percent, Scaling::Linear, &xs, &[]),
        y: metric::axis(coordinates.y, &panels),
        panels,
    })
}

/// Returns a curve for each family of the first sweep, and then one for each other scheme.
fn curves(data: &Data) -> Vec<Curve> {
    let mut curves = Vec::new();
    if let Some(sweep) = data.schemes.sweeps.first() {
        for family in &sweep.families {
            curves.push(Curve {
                label: family.common.to_string(),
                spec: family.common.clone(),
                members: family.members.clone(),
            });
        }
    }
    for &scheme in &data.schemes.representatives {
        let is_drawn = curves.iter().flat_map(|curve| &curve.members).any(|member| member.index == scheme);
        if !is_drawn {
            let members = vec![Member { value: 0.0, index: scheme }];
            curves.push(Curve {
                label: data.schemes.labels[scheme].clone(),
                spec: data.schemes.specs[scheme].clone(),
                members,
            });
        }
    }
    curves
}

/// Neither axis shows the swept option, so its values are written along the curve.
fn notes(data: &Data, curve: &Curve, coordinates: &Coordinates) -> Vec<Note> {
    let mut notes = Vec::new();
    if curve.members.len() > 1 {
        for member in evenly_spaced(&curve.members, MOST_NOTES) {
            if let Some(point) = coordinates.point(data, &member) {
                notes.push(Note { point, text: member.value.to_string() });
            }
        }
    }
    notes
}
