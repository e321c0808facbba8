//! `diff --steps`, the miss curve, and Markdown.

use crate::sandbox::{Sandbox, number, one, parse_csv};

const GROWTH: &str =
    "diff --scheme modulo --nodes 4 --change add:1 --change add:25% --change remove:2@last --steps";

#[test]
fn each_step_is_compared_with_the_one_before() {
    let sandbox = Sandbox::new();
    let found = sandbox.json(GROWTH);
    // Modulo moves 1 - gcd / max, and here ends where it began.
    let expected = [4.0 / 5.0, 5.0 / 6.0, 2.0 / 3.0];
    for (step, moved) in found["steps"].as_array().unwrap().iter().zip(expected) {
        assert!((step["moved"]["space"].as_f64().unwrap() - moved).abs() < 1e-12, "{step}");
    }
    assert_eq!(found["steps"][2]["change"], "remove:2@last");
    assert!((found["moved_total"]["space"].as_f64().unwrap() - 2.3).abs() < 1e-12);
    assert_eq!(found["moved"]["space"], 0.0);
    assert!(sandbox.run(GROWTH).contains("step 2 (add:25%)"));
    let rows = parse_csv(sandbox.run(&format!("{GROWTH} --format csv")).as_bytes());
    assert_eq!(number(one(&rows, "step=2 measure=space"), "live_nodes"), 6.0);
}

#[test]
fn gates_see_every_step() {
    let sandbox = Sandbox::new();
    sandbox.finish(&format!("{GROWTH} --max-moved 100%"), 1);
    let outage = "diff --scheme slots --nodes 4 --change fail:first --change recover:all --max-unserved 0";
    sandbox.finish(outage, 0);
    sandbox.finish(&format!("{outage} --steps"), 1);
    let said = sandbox.run(&outage.replace("--max-unserved 0", "--steps"));
    assert!(said.replace('\n', " ").contains("After step 1 (fail:first), 25.0% has no live owner"), "{said}");
}

#[test]
fn a_new_option_is_a_change_like_any_other() {
    let sandbox = Sandbox::new();
    let start = "diff --scheme ring --nodes 5 --workload uniform:keys=2000";
    for (option, spec) in [("vnodes=200", "ring:vnodes=200"), ("hash=md5", "ring:hash=md5")] {
        assert_eq!(
            sandbox.json(&format!("{start} --change set:{option}")),
            sandbox.json(&format!("{start} --to-scheme {spec}"))
        );
    }
    sandbox.refuse(&format!("{start} --change set:vnode=2"), &["vnodes"]);
    // The slots stay where the earlier changes put them.
    let found =
        sandbox.json("diff --scheme redis-cluster --nodes 3 --change add:1 --change set:threshold=5 --steps");
    assert_eq!(found["steps"][1]["moved"]["space"], 0.0);
    for (scheme, option) in [("memento", "hash=xxh3"), ("jump", "gap=close"), ("dx", "capacity=1024")] {
        let changes = format!("--change remove:first --change set:{option} --change remove:first --steps");
        let found =
            sandbox.json(&format!("diff --scheme {scheme} --nodes 9 --workload uniform:keys=2000 {changes}"));
        assert_eq!(found["steps"][1]["moved"]["keys"], 0.0, "{scheme}");
        // Closing the gap shifts every later node, where the others move an eighth.
        assert_eq!(found["steps"][2]["moved"]["keys"].as_f64().unwrap() > 0.5, scheme == "jump");
    }
}

#[test]
fn misses_fall_as_the_moved_keys_are_fetched_again() {
    let requests = |key: u32| 1 + 3000 / (key + 1);
    let table = String::from_iter((0..500).map(|key| format!("k{key},{}\n", requests(key))));
    let sandbox = Sandbox::with("k.csv", format!("key,requests\n{table}"));
    let command = "diff --scheme ring --nodes 4 --change add:1 --keys k.csv";
    let total = f64::from((0..500).map(requests).sum::<u32>());
    let moved = parse_csv(sandbox.run(&format!("{command} --list --format csv")).as_bytes());
    let odds: Vec<_> =
        moved.iter().map(|row| f64::from(requests(row["key"][1..].parse().unwrap())) / total).collect();
    let found = sandbox.json(command);
    let curve = found["misses"].as_array().unwrap();
    // There are about 20,000 requests, and a sample says nothing past a tenth of them.
    assert_eq!(
        curve.iter().map(|point| point["after_requests"].as_u64().unwrap()).collect::<Vec<_>>(),
        [0, 10, 100, 1000]
    );
    for point in curve {
        let expected: f64 =
            odds.iter().map(|p| p * (1.0 - p).powf(point["after_requests"].as_f64().unwrap())).sum();
        assert!((point["rate"].as_f64().unwrap() - expected).abs() < 1e-12, "{point}");
    }
}

#[test]
fn names_stay_text_in_markdown_and_on_the_page() {
    let sandbox = Sandbox::with("n.csv", "name,weight\n<b>|*a*,1\nb,1\nc,1\n");
    let command =
        "diff --scheme ring --nodes n.csv --change remove:<b>|*a* --steps --format markdown --html d.html";
    let said = sandbox.run(command);
    assert!(
        said.contains("\n\n| step | change |") && said.contains(r"| 1 | remove:\<b\>\|\*a\* | 2 |"),
        "{said}"
    );
    let page = sandbox.read("d.html");
    assert!(page.contains("remove:&lt;b&gt;") && !page.contains("<b>"));
    for command in [
        "check --scheme ring --nodes n.csv",
        "advise --nodes 3",
        "locate --scheme ring --nodes n.csv k",
        "rebalance --scheme slots --nodes n.csv --workload zipf:keys=100",
        "keys --workload uniform:keys=2",
        "list",
    ] {
        let said = sandbox.run(&format!("{command} --format markdown"));
        assert!(said.contains("|\n|--") && !said.contains("<b>"), "{command}: {said}");
    }
}
