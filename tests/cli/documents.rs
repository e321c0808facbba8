//! The docs and the committed results say what the program does.

use std::collections::HashMap;
use std::fs;

#[cfg(unix)]
use crate::sandbox::build_example;
use crate::sandbox::{Row, Sandbox, number, one, parse_csv, repository};

fn documents() -> Vec<(std::path::PathBuf, String)> {
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    pages
        .chain([repository("README.md"), repository("CHANGELOG.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// `NAME` is an experiment's summary, and `NAME/steps` that of its scenarios.
fn committed(name: &str) -> Vec<Row> {
    let separator = if name.contains('/') { '-' } else { '/' };
    parse_csv(&fs::read(repository(&format!("results/{name}{separator}summary.csv"))).unwrap())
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
fn every_link_leads_to_a_file_and_its_heading_and_every_picture_is_described() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    for (path, text) in documents() {
        assert!(!text.contains("![]"), "{}", path.display());
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name("").join(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            if !heading.is_empty() {
                let page = fs::read_to_string(target).unwrap();
                let mut headings = page.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|line| anchor(line) == heading), "{}: {link}", path.display());
            }
        }
    }
}

/// Each fenced block's language and text.
fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Whether `shown` is `output`, where a line `...` stands for any lines.
fn abridges(shown: &[&str], output: &[&str]) -> bool {
    match shown {
        [] => output.is_empty(),
        ["...", rest @ ..] => (0..=output.len()).any(|skipped| abridges(rest, &output[skipped..])),
        [line, rest @ ..] => output.first() == Some(line) && abridges(rest, &output[1..]),
    }
}

/// A page runs from top to bottom in one folder. A `toml` block is an experiment, a `sh` block has
/// commands, and a `console` block has their output too. A `bash` block needs servers or other tools, and is left out.
#[cfg(unix)]
#[test]
fn every_experiment_and_command_shown_in_the_docs_runs() {
    build_example();
    let mut commands = 0;
    for (path, text) in documents() {
        let sandbox = Sandbox::new();
        // The README's commands are pasted at the root, and the other pages' in the folder of examples.
        let folder = if path.ends_with("README.md") { "examples/files/" } else { "" };
        for file in fs::read_dir(repository("examples/files")).unwrap().map(Result::unwrap) {
            sandbox.write(&format!("{folder}{}", file.file_name().display()), fs::read(file.path()).unwrap());
        }
        if folder.is_empty() {
            sandbox.write("keys.txt", "user:1\nuser:2\n");
            sandbox.write("nodes.csv", "name,zone\na,x\nb,y\nc,z\nd,z\n");
            let rows: String = (0..1000).map(|key| format!("user:{key},a\n")).collect();
            sandbox.write("placement.csv", format!("key,node\n{rows}"));
        }
        for (language, block) in blocks(&text) {
            match language {
                "toml" => {
                    let name = block.strip_prefix("name = \"").and_then(|rest| rest.split('"').next());
                    let file = format!("{}.toml", name.unwrap_or("e"));
                    sandbox.write(&file, block);
                    let program = if block.contains("my-dx") { "my_dx" } else { "shardlab" };
                    sandbox.shell(&format!("{program} run {file} --trials 1 --no-charts --out tried"));
                }
                "sh" => {
                    for line in block
                        .lines()
                        .filter(|line| line.starts_with("shardlab ") || line.starts_with("my_dx "))
                    {
                        sandbox.shell(line);
                        commands += 1;
                    }
                }
                "console" => {
                    for step in format!("\n{block}").split("\n$ ").skip(1) {
                        let shown: Vec<&str> = step.lines().collect();
                        let output = sandbox.shell(shown[0]);
                        let lines: Vec<&str> = output.lines().collect();
                        assert!(abridges(&shown[1..], &lines), "{}: {}\n{output}", path.display(), shown[0]);
                        commands += 1;
                    }
                }
                _ => {}
            }
        }
    }
    assert!(commands >= 20);
}

#[test]
fn the_citation_is_of_this_version() {
    let citation = fs::read_to_string(repository("CITATION.cff")).unwrap();
    assert!(citation.contains(concat!("\nversion: ", env!("CARGO_PKG_VERSION"), "\n")));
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
