//! The one builder of a run's curves. A chart says what it wants as a [`FigureQuery`], and adds only its words and axes.

mod along;
mod curve;
mod of_steps;
mod of_summary;

use shardlab_render::chart::{Marks, Panel, Point, Series};

pub(super) use self::along::Along;
use self::curve::Curve;
pub(in crate::report) use self::curve::HOTTEST_KEY_FLOOR;
pub(super) use self::curve::have_bands;
use self::of_summary::CurvePoint;
use crate::report::data::{Data, LoadKind, Query};
use crate::report::scenarios::{Scenarios, StepQuery};
use crate::report::sweep::{Family, Member};
use crate::results::{TimeRow, Timed};

/// A figure query says what is drawn against what, with a curve for each of `schemes`.
pub(super) struct FigureQuery<'q, 'a> {
    pub subject: Subject<'q, 'a>,
    pub schemes: &'q [usize],
}

pub(super) enum Subject<'q, 'a> {
    /// Here the curves are the families, and each of the schemes is a level line.
    BySchemeOption(Query<'a>, &'q [Family]),
    ByNodes(Query<'a>, &'q [Member]),
    /// Each point has the query's measure under its own workload.
    ByWorkloadOption(Query<'a>, &'q Family),
    ByStep(StepQuery<'a>, &'q Scenarios<'a>, Along),
    TimeByNodes(Timed, &'q [Member]),
    /// The text is the scenario's name.
    TimeByStep(Timed, &'q str, Along),
}

impl FigureQuery<'_, '_> {
    /// Returns a panel for each cluster that has a curve, or only one where the clusters are along x.
    pub fn panels(&self, data: &Data) -> Vec<Panel> {
        let titled = |lead: &str, clusters: Vec<usize>| -> Vec<(String, usize)> {
            clusters
                .into_iter()
                .map(|cluster| (format!("{lead}{}", data.clusters[cluster].name()), cluster))
                .collect()
        };
        let clusters = match self.subject {
            Subject::ByNodes(..) | Subject::TimeByNodes(..) => vec![(String::new(), 0)],
            Subject::ByStep(..) | Subject::TimeByStep(..) => titled("From ", data.clusters_by_size()),
            Subject::BySchemeOption(..) | Subject::ByWorkloadOption(..) => titled("", data.shown_clusters()),
        };
        clusters.into_iter().filter_map(|(title, cluster)| self.panel(data, title, cluster)).collect()
    }

    fn panel(&self, data: &Data, title: String, cluster: usize) -> Option<Panel> {
        let families = if let Subject::BySchemeOption(_, families) = self.subject { families } else { &[] };
        let of_schemes = self.schemes.iter().map(|&scheme| data.schemes.specs[scheme]);
        let styles = data.styles_of_specs(families.iter().map(|family| &family.common).chain(of_schemes));
        let has_bands = have_bands(data, self.schemes.len());
        let (mut curves, mut levels) = (Vec::new(), Vec::new());
        if let Subject::BySchemeOption(query, _) = self.subject {
            for (family, &style) in families.iter().zip(&styles) {
                let points = family.members.iter().map(|member| CurvePoint {
                    x: member.value,
                    scheme: member.index,
                    cluster,
                    query,
                });
                curves.push((
                    family.common.to_string(),
                    style,
                    of_summary::curve(data, points, have_bands(data, families.len())),
                ));
            }
        }
        for (&scheme, &style) in self.schemes.iter().zip(&styles[families.len()..]) {
            let label = &data.schemes.labels[scheme];
            let curve = match self.subject {
                Subject::BySchemeOption(query, _) => {
                    levels.extend(
                        data.mean(scheme, cluster, query)
                            .map(|mean| Series::new(label, style, Marks::Level(mean))),
                    );
                    continue;
                }
                Subject::ByNodes(query, clusters) => {
                    let points = clusters.iter().map(|member| CurvePoint {
                        x: member.value,
                        scheme,
                        cluster: member.index,
                        query,
                    });
                    of_summary::curve(data, points, has_bands)
                }
                Subject::ByWorkloadOption(query, family) => {
                    let under = |workload| Query { load: LoadKind { workload, ..query.load }, ..query };
                    let points = family.members.iter().map(|member| CurvePoint {
                        x: member.value,
                        scheme,
                        cluster,
                        query: under(member.index),
                    });
                    of_summary::curve(data, points, has_bands)
                }
                Subject::ByStep(query, scenarios, along) => {
                    of_steps::curve(data, scenarios, query, along, (scheme, cluster), has_bands)
                }
                Subject::TimeByNodes(operation, clusters) => {
                    let at_start = |member: &Member| {
                        Some(Point::new(
                            member.value,
                            data.time_rows(scheme, member.index, "", operation).first()?.time.median,
                        ))
                    };
                    Curve { measured: clusters.iter().filter_map(at_start).collect(), ..Curve::default() }
                }
                Subject::TimeByStep(operation, scenario, along) => {
                    let rows = data.time_rows(scheme, cluster, scenario, operation);
                    let x_of = |row: &TimeRow| {
                        along.x(row.label.step, row.live_nodes as f64, rows[0].live_nodes as f64)
                    };
                    Curve {
                        measured: rows.iter().map(|row| Point::new(x_of(row), row.time.median)).collect(),
                        ..Curve::default()
                    }
                }
            };
            curves.push((label.clone(), style, curve));
        }
        curve::panel(title, curves, levels)
    }
}
