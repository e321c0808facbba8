//! The one figure that `plot --metric` draws, and what all charts share.

use std::collections::BTreeSet;

use crate::sandbox::{SMALL, Sandbox, number, one};

const STEPS: &str = "name = 'e'\ntrials = 3\nnodes = [4, 6, 8]\ntiming = true
scenario = [{ name = 'up-down', steps = ['add:2', 'remove:first', 'remove:last'] }]
scheme = [{ kind = ['jump', 'slots'] }]\nworkload = [{ kind = 'uniform', keys = 1000 }]";

fn after_running(experiment: &str) -> Sandbox {
    let sandbox = Sandbox::with("e.toml", experiment);
    sandbox.run("run e.toml --no-charts");
    sandbox
}

/// Returns the cells of a bare Markdown table, with its headings first.
fn table(sandbox: &Sandbox, flags: &str) -> Vec<Vec<String>> {
    sandbox.run(&format!("plot results/e {flags} --bare --to t.md"));
    let text = sandbox.read("t.md");
    let rows = text.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"));
    rows.map(|row| row.split(" | ").map(str::to_owned).collect()).collect()
}

fn column(table: &[Vec<String>], index: usize) -> Vec<&str> {
    table.iter().map(|row| row[index].as_str()).collect()
}

fn attribute<'a>(element: &'a str, name: &str) -> &'a str {
    element.split(&format!(" {name}=\"")).nth(1).unwrap().split('"').next().unwrap()
}

/// Returns the colour and the shape of the marker that stands before a label in the legend.
fn legend_marker(svg: &str, label: &str) -> (String, Vec<(i32, i32)>) {
    let (before, _) = svg.split_once(&format!(">\n{label}\n</text>")).unwrap_or_else(|| panic!("no {label}"));
    let marker = before.rsplit("<polygon").next().unwrap();
    let corners =
        attribute(marker, "points").split_whitespace().map(|corner| corner.split_once(',').unwrap());
    let corners: Vec<_> =
        corners.map(|(x, y)| (x.parse::<i32>().unwrap(), y.parse::<i32>().unwrap())).collect();
    // Corners are rounded to the grid, so only the way from each to the next is the same everywhere.
    let way = |from: i32, to: i32| if (to - from).abs() <= 1 { 0 } else { (to - from).signum() };
    let shape = corners.windows(2).map(|pair| (way(pair[0].0, pair[1].0), way(pair[0].1, pair[1].1)));
    (attribute(marker, "fill").to_owned(), shape.collect())
}

#[test]
fn a_table_holds_the_summarys_means_and_intervals() {
    let sandbox = after_running(SMALL);
    let summary = sandbox.rows("results/e/summary.csv");
    let expected = |scheme: &str| {
        let row = one(&summary, &format!("scheme={scheme} change= measure=requests metric=max_mean"));
        format!("{:.3} ± {:.3}", number(row, "mean"), (number(row, "ci_high") - number(row, "ci_low")) / 2.0)
    };
    let found = table(&sandbox, "--metric max_mean --x vnodes --measure requests");
    assert_eq!(found[0], ["virtual nodes", "ring", "modulo", "floor set by the hottest key"]);
    assert_eq!(column(&found[1..], 0), ["1", "10", "100"]);
    for row in &found[1..] {
        assert_eq!(row[1..3], [expected(&format!("ring:vnodes={}", row[0])), expected("modulo")]);
    }
    let picked = table(
        &sandbox,
        "--metric max_mean --x scheme --measure requests --where vnodes=1e2 --where vnodes=1",
    );
    assert_eq!(column(&picked[1..], 1), [expected("ring:vnodes=1"), expected("ring:vnodes=100")]);
}

#[test]
fn steps_and_times_are_drawn_along_steps_and_nodes() {
    let sandbox = after_running(STEPS);
    let by_live_nodes = table(&sandbox, "--metric max_mean --x live_nodes --measure space --where nodes=4");
    assert_eq!(by_live_nodes[0], ["live nodes", "slots"]);
    assert_eq!(column(&by_live_nodes, 0)[1..], ["4", "6", "5", "4"]);
    // The ideals are 2/6, 1/6 and 1/5, which add up to 70%.
    let by_step = table(&sandbox, "--metric moved_total --x step --where nodes=4");
    assert_eq!(column(&by_step, 3), ["ideal", "0%", "33.3%", "50.0%", "70.0%"]);
    assert_eq!(table(&sandbox, "--metric moved_total --x nodes")[1][1..], by_step[4][1..]);

    let times = sandbox.rows("results/e/times.csv");
    let lookups = table(&sandbox, "--metric lookup --x step --where nodes=6 --where kind=jump");
    let shown: f64 = lookups[3][1].split(' ').next().unwrap().replace(',', "").parse().unwrap();
    assert!(
        (shown / number(one(&times, "kind=jump nodes=6 step=2 operation=lookup"), "ns") - 1.0).abs() < 0.006
    );
    assert_eq!(
        table(&sandbox, "--metric ns --x nodes --where operation=build"),
        table(&sandbox, "--metric build --x nodes")
    );
    // What is left open gets a part of its own, and is never averaged.
    assert_eq!(table(&sandbox, "--metric cv --x step").len(), 1 + 3 * 4);
}

#[test]
fn a_choice_that_matches_nothing_lists_what_there_is() {
    let sandbox = after_running(SMALL);
    let cases: [(&str, &[&str]); 7] = [
        ("--metric maxmean --x vnodes", &["did you mean `max_mean`", "moved"]),
        ("--metric cv --x size", &["unknown --x `size`", "nodes", "vnodes", "exponent"]),
        ("--metric cv --x step", &["no steps"]),
        ("--metric cv --x vnodes --measure bytes", &["`space`, `keys`, `requests`"]),
        ("--metric cv --x vnodes --where nodes=5", &["the choices are `4`"]),
        ("--metric moved --x vnodes --where chang=add:1", &["did you mean `change`"]),
        ("--metric cv --x vnodes --where kind=modulo", &["none of the rows", "`vnodes`"]),
    ];
    for (flags, phrases) in cases {
        sandbox.refuse(&format!("plot results/e {flags} --to f.svg"), phrases);
    }
    sandbox.refuse("plot results/e --metric cv --x vnodes --to f.eps", &[".tex", ".pdf"]);
    assert!(!sandbox.path("f.svg").exists());
}

#[test]
fn a_figure_replaces_only_its_own_file_and_leaves_the_results_alone() {
    let sandbox = after_running(SMALL);
    let results = sandbox.files("results");
    for extension in ["svg", "png", "md", "tex"] {
        let plot = |name: &str| format!("plot results/e --metric cv --x vnodes --to {name}.{extension}");
        sandbox.run(&plot("figure"));
        sandbox.run(&plot("figure"));
        sandbox.write(&format!("mine.{extension}"), "my paper");
        sandbox.refuse(&plot("mine"), &["not a figure that shardlab wrote"]);
        assert_eq!(sandbox.read(&format!("mine.{extension}")), "my paper");
    }
    assert!(sandbox.files("results") == results);
}

#[test]
fn a_bare_figure_fits_a_column_in_type_of_nearly_8_points() {
    let sandbox = after_running(SMALL);
    let caption = sandbox.run("plot results/e --metric cv --x vnodes --bare --to f.svg");
    let svg = sandbox.read("f.svg");
    assert!(
        caption.contains("Means of 5 trials") && !svg.contains("trials") && !svg.contains("Spread of load")
    );
    let points_per_unit =
        3.33 * 72.0 / attribute(&svg, "viewBox").split(' ').nth(2).unwrap().parse::<f64>().unwrap();
    assert_eq!(attribute(&svg, "width"), "320");
    for text in svg.split("<text").skip(1) {
        assert!(attribute(text, "font-size").parse::<f64>().unwrap() * points_per_unit > 7.9);
    }
}

#[test]
fn users_text_stays_text_in_a_figure() {
    let sandbox = after_running(&SMALL.replace("vnodes =", "label = '<b>|$%\\x&{node}_{i}'\nvnodes ="));
    for (file, escaped) in [
        ("f.svg", r"&lt;b&gt;|$%\x&amp;{node}_{i}"),
        ("f.md", r"\<b\>\|\$%\\\\x\&{node}\_{i}"),
        (
            "f.tex",
            r"\textless{}b\textgreater{}\textbar{}\$\%\textbackslash{}\textbackslash{}x\&\{node\}\_\{i\}",
        ),
    ] {
        sandbox.run(&format!("plot results/e --metric cv --x vnodes --to {file}"));
        assert!(sandbox.read(file).contains(escaped), "{}", sandbox.read(file));
    }
}

#[test]
fn twelve_schemes_share_a_chart_and_keep_their_looks_in_another_experiment() {
    let kinds = "modulo ring slots jump jumpback flip power binomial anchor dx memento maglev";
    let kinds: Vec<_> = kinds.split(' ').collect();
    let charts_of = |schemes: &str| {
        let experiment = format!(
            "trials = 2\nnodes = [3, 5, 9]\nworkload = [{{ kind = 'uniform', keys = 500 }}]\nscheme = [{schemes}]"
        );
        let sandbox = Sandbox::with("e.toml", experiment);
        sandbox.run("run e.toml");
        ["max-mean-keys-by-nodes", "memory-by-nodes"]
            .map(|name| sandbox.read(&format!("results/e/charts/{name}.svg")))
    };
    let [twelve, memory] = charts_of(&format!("{{ kind = {kinds:?} }}"));
    assert_eq!(BTreeSet::from_iter(kinds.iter().map(|kind| legend_marker(&twelve, kind).0)).len(), 12);
    let [three, _] = charts_of("{ kind = 'maglev' }, { kind = 'ring', vnodes = [7, 160] }");
    // A marker gives way where another curve of the chart has it, but a colour stays.
    assert_eq!(legend_marker(&three, "maglev").0, legend_marker(&twelve, "maglev").0);
    assert_eq!(legend_marker(&three, "ring (vnodes=160)").0, legend_marker(&memory, "ring").0);
    assert_ne!(legend_marker(&three, "ring (vnodes=7)").0, legend_marker(&memory, "ring").0);
}

/// The largest of 1,000 Poisson counts of mean 100 has a mean of 134.0, by summing the law term by term.
#[test]
fn a_figure_over_keys_has_the_floor_that_sampling_sets() {
    let sandbox = Sandbox::with("n.csv", String::from_iter((0..1000).map(|node| format!("n{node}\n"))));
    sandbox.write("k.txt", String::from_iter((0..100_000).map(|key| format!("k{key}\n"))));
    sandbox.summary(
        "name = 'e'\ntrials = 1\nnodes = [1000, 'n.csv']\nscheme = [{ kind = 'jump' }, { kind = 'modulo' }]
        workload = [{ kind = 'uniform', keys = 100_000 }, { kind = 'file', path = 'k.txt' }]",
    );
    let found = table(&sandbox, "--metric max_mean --x cluster --where kind=jump");
    assert_eq!((found.len(), &*found[0][3]), (5, "floor set by sampling"));
    assert!(found[1..].iter().all(|row| (row[3].parse::<f64>().unwrap() - 1.340).abs() < 0.002), "{found:?}");
    sandbox.run("plot results/e");
    assert!(sandbox.read("results/e/charts/max-mean-keys-by-scheme.svg").contains("floor set by sampling"));
    assert!(!table(&sandbox, "--metric max_mean --x cluster --measure space")[0].concat().contains("floor"));
}

#[test]
fn the_page_leads_with_a_few_charts_and_folds_the_rest_away() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml");
    let page = sandbox.read("results/e/report.html");
    let (leading, _) = page.split_once("<details>").unwrap();
    assert!(leading.contains("max-mean-keys-by-vnodes.svg"));
    assert_eq!(leading.matches("<figure>").count(), 2);
    assert_eq!(page.matches("<figure>").count(), sandbox.files("results/e/charts").len());
}

#[test]
fn a_caption_is_whole_and_names_the_curves_with_gaps() {
    let sandbox = after_running(
        "name = 'e'\ntrials = 3\nnodes = [4, 6]\nscheme = [{ kind = 'jump' }, { kind = 'anchor', capacity = 5 }]
        workload = [{ kind = 'uniform', keys = [100, 1000] }]",
    );
    let caption = sandbox.run("plot results/e --metric cv --x nodes --bare --to f.svg");
    assert!(caption.contains("Means of 3 trials. "), "{caption}");
    assert!(caption.contains("lack some of these figures for anchor:capacity=5."), "{caption}");
}

#[test]
fn a_level_line_has_its_band() {
    let sandbox = after_running(SMALL);
    let bands = |flags: &str| {
        sandbox.run(&format!("plot results/e --metric cv --x vnodes {flags} --to f.svg"));
        let svg = sandbox.read("f.svg");
        svg.split("<polygon").skip(1).filter(|polygon| attribute(polygon, "opacity") != "1").count()
    };
    assert_eq!(bands("--where kind=ring --where kind=modulo"), 2 * bands("--where kind=ring"));
    assert!(bands("--where kind=ring") > 0);
}

#[test]
fn a_column_that_does_not_apply_is_not_called_unknown() {
    let sandbox = after_running(STEPS);
    let plot = |flags: &str| format!("plot results/e {flags} --to f.md");
    sandbox
        .refuse(&plot("--metric lookup --x nodes --measure space"), &["times are not picked by `measure`"]);
    sandbox
        .refuse(&plot("--metric moved --x step --where change=add:2"), &["steps", "`change`", "live_nodes"]);
}
