//! Charts of scenarios: each scheme as a curve through the steps.

use shardlab_core::text::counted;
use shardlab_render::chart::Figure;

use super::curves::note_selection;
use super::metric;
use super::query::{Along, FigureQuery, Subject, have_bands};
use crate::report::data::Data;
use crate::report::scenarios::{Scenarios, StepQuery};
use crate::report::scheme_styles::MOST_CURVES;
use crate::report::sweep::evenly_spaced;
use crate::study::balance::{MAX_MEAN, MEMORY_BYTES, UNSERVED};
use crate::study::movement::MOVED;
use crate::study::scenario::MOVED_TOTAL;

pub(super) fn of_balance<'a>(data: &Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for &scenario in &scenarios.names {
        for load in data.loads() {
            figures.extend(figure(data, scenarios, StepQuery { scenario, load, metric: MAX_MEAN }));
        }
    }
    figures
}

pub(super) fn of_movement<'a>(data: &Data<'a>, scenarios: &Scenarios<'a>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for &scenario in &scenarios.names {
        let unserved = scenarios.has_unserved(scenario).then_some(UNSERVED);
        for metric in [MOVED_TOTAL, MOVED, MEMORY_BYTES].into_iter().chain(unserved) {
            figures.extend(figure(data, scenarios, StepQuery { scenario, load: data.keys(), metric }));
        }
    }
    figures
}

fn figure<'a>(data: &Data, scenarios: &Scenarios<'a>, query: StepQuery<'a>) -> Option<Figure> {
    let along = Along::of(data, scenarios, query.scenario);
    let schemes = &evenly_spaced(&data.schemes.representatives, MOST_CURVES);
    let panels = FigureQuery { subject: Subject::ByStep(query, scenarios, along), schemes }.panels(data);
    if panels.is_empty() {
        return None;
    }
    let of_metric = query.load.after(if query.metric == MOVED { "each step" } else { "" }, query.metric);
    let reading = if query.metric == MAX_MEAN && scenarios.has_unserved(query.scenario) {
        "Unserved keys make it lower."
    } else {
        "Lower is better."
    };
    let count = data.schemes.representatives.len();
    let mut figure = Figure {
        name: format!("{} {} {}", query.scenario, query.metric.name, data.load_slug(query.load)),
        title: format!("{}, in the scenario {}", metric::title(of_metric), query.scenario),
        subtitle: format!(
            "Over {}. Lines are means of {}{}. {reading}",
            data.load_name(query.load),
            counted(data.trials(), "trial"),
            if have_bands(data, count) { "; a band holds the middle 90% of them" } else { "" }
        ),
        x: along.axis(&panels),
        y: metric::axis(of_metric, &panels),
        panels,
    };
    note_selection(&mut figure, MOST_CURVES, count, "schemes");
    Some(figure)
}
