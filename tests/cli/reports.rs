//! Charts and the page.

use crate::sandbox::{SMALL, Sandbox};

#[test]
fn plot_needs_only_the_summary_and_the_manifest() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml");
    let mut original = sandbox.files("results/e");
    for name in ["summary.csv", "manifest.toml"] {
        sandbox.write(&format!("copy/{name}"), &original[name]);
    }
    sandbox.run("plot copy");
    original.retain(|name, _| name != "balance.csv" && name != "movement.csv");
    assert!(sandbox.files("copy") == original);
}

#[test]
fn charts_follow_what_the_experiment_varies() {
    let charts = |experiment: String| {
        let sandbox = Sandbox::with("e.toml", experiment);
        sandbox.run("run e.toml");
        sandbox.files("results/e/charts").into_keys().collect::<Vec<_>>().join(" ")
    };
    let fixed = SMALL.replace("[1, 10, 100]", "10");
    let by_vnodes = charts(SMALL.to_owned());
    for name in [
        "cv-keys-by-vnodes",
        "variance-space-by-vnodes",
        "max-mean-requests-by-vnodes",
        "moved-add-1-by-vnodes",
    ] {
        assert!(by_vnodes.contains(name), "{by_vnodes}");
    }
    assert!(charts(fixed.replace("[4]", "[2, 4, 8]")).contains("moved-add-1-by-nodes.svg"));
    assert!(charts(format!("{fixed}exponent = [0, 1, 2]")).contains("max-mean-requests-by-exponent.svg"));
    assert!(charts(fixed).split(' ').all(|name| name.ends_with("by-scheme.svg")));
}

#[test]
fn users_text_stays_text_in_the_page_the_charts_and_the_csv() {
    let sandbox = Sandbox::with("=n.csv", "a\nb\n");
    let hostile = "label = \"<script>\\u001b&{node}{i}\"\nvnodes =";
    sandbox.write(
        "e.toml",
        format!("description = '<img>'\n{}", SMALL.replace("vnodes =", hostile).replace("[4]", "'=n.csv'")),
    );
    assert!(!sandbox.run("run e.toml").contains('\u{1b}'));
    for (name, bytes) in sandbox
        .files("results/e")
        .into_iter()
        .filter(|(name, _)| name.ends_with(".svg") || name.ends_with(".html"))
    {
        let text = String::from_utf8(bytes).unwrap();
        assert!(text.contains("&lt;script&gt;"), "{name}");
        assert!(!text.contains("<script") && !text.contains("<img") && !text.contains('\u{1b}'), "{name}");
    }
    assert_eq!(sandbox.rows("results/e/summary.csv")[0]["cluster"], "'=n.csv");
}

#[test]
fn a_damaged_or_newer_folder_is_refused_by_name() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml --no-charts");
    let summary = sandbox.read("results/e/summary.csv");
    sandbox.write("results/e/summary.csv", format!("{summary}{}\n", summary.lines().nth(1).unwrap()));
    sandbox.refuse("plot results/e", &["summary.csv: line", "repeats"]);
    sandbox.write("results/e/summary.csv", summary.replacen(",5,", ",five,", 1));
    sandbox.refuse("plot results/e", &["summary.csv: line 2", "`trials`"]);
    sandbox.write("results/e/manifest.toml", "format = 2");
    sandbox.refuse("plot results/e", &["manifest.toml", "format 2", "upgrade"]);
}
