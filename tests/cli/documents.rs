//! The docs and the committed results say what the program does.

use std::collections::HashMap;
use std::fs;

use crate::sandbox::{Row, Sandbox, number, one, parse_csv, repository};

fn documents() -> Vec<(std::path::PathBuf, String)> {
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    pages
        .chain([repository("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn committed(experiment: &str) -> Vec<Row> {
    parse_csv(&fs::read(repository(&format!("results/{experiment}/summary.csv"))).unwrap())
}

/// A figure is followed by `<!-- EXPERIMENT COLUMN FILTER -->`, which says where it comes from.
#[test]
fn every_marked_figure_is_that_of_the_committed_results() {
    let mut summaries = HashMap::new();
    let mut checked = 0;
    for (path, text) in documents() {
        let parts: Vec<&str> = text.split("<!-- ").collect();
        for pair in parts.windows(2) {
            let shown = pair[0].rsplit([' ', '\n', '(', '*']).next().unwrap();
            let [experiment, column, filter] =
                pair[1].split(" -->").next().unwrap().splitn(3, ' ').collect::<Vec<_>>()[..]
            else {
                panic!("{}: a mark after `{shown}` is incomplete", path.display());
            };
            let summary = summaries.entry(experiment.to_owned()).or_insert_with(|| committed(experiment));
            let value = number(one(summary, filter), column) * if shown.ends_with('%') { 100.0 } else { 1.0 };
            let digits = shown.trim_end_matches('%').replace(',', "");
            let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            assert_eq!(digits, format!("{value:.decimals$}"), "{}: {filter}", path.display());
            checked += 1;
        }
    }
    assert!(checked >= 50);
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in documents() {
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.contains("://"))
        {
            assert!(path.with_file_name("").join(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
fn every_experiment_shown_in_the_docs_is_valid() {
    let blocks: Vec<String> = documents()
        .iter()
        .flat_map(|(_, text)| {
            text.split("```toml\n")
                .skip(1)
                .filter_map(|rest| rest.split("```").next())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        })
        .collect();
    assert!(blocks.len() >= 3);
    for block in blocks {
        let sandbox = Sandbox::with("e.toml", block);
        sandbox.write("nodes.csv", "name,zone\na,x\nb,y\nc,z\nd,z\n");
        sandbox.write("placement.csv", "key,node\nuser:0,a\n");
        sandbox.write("nutcracker.yml", "sessions:\n  servers: ['10.0.0.1:6379:1', '10.0.0.2:6379:1']\n");
        sandbox.run("run e.toml --dry-run");
    }
}

/// This is what notices a change in a dependency's random streams.
#[test]
fn the_committed_quick_results_are_reproduced() {
    let sandbox = Sandbox::new();
    sandbox.run("run quick --no-charts");
    assert!(
        sandbox.rows("results/quick/summary.csv") == committed("quick"),
        "run scripts/run-all.sh if the change is meant"
    );
}

#[test]
fn the_published_figures_are_met() {
    let manifest: toml::Table =
        fs::read_to_string(repository("results/published/manifest.toml")).unwrap().parse().unwrap();
    let (figures, summary) =
        (manifest["experiment"]["published"].as_array().unwrap(), committed("published"));
    assert!(figures.len() >= 19);
    for figure in figures {
        let text = |field: &str| figure[field].as_str().unwrap();
        let filter = format!(
            "scheme={} nodes={} measure={} metric={}",
            text("scheme"),
            figure["nodes"],
            text("measure"),
            text("metric")
        );
        let (theirs, is_median) = (figure["value"].as_float().unwrap(), figure["median"].as_bool().unwrap());
        let allowed = match (text("source"), text("metric")) {
            ("Lamping and Veach", "cv") => 0.01 * theirs,
            ("Lamping and Veach", _) => (0.03 * theirs).max(0.001),
            ("Stoica et al.", _) => (0.05 * theirs).max(0.015),
            _ => 0.005,
        };
        let ours = number(one(&summary, &filter), if is_median { "p50" } else { "mean" });
        assert!((ours - theirs).abs() <= allowed, "{filter}: {ours} against {theirs}");
    }
}
