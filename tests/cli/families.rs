//! Families of keys, and one paragraph for each cause.

use serde_json::{Value, json};

use crate::advice::actions;
use crate::sandbox::Sandbox;

const CHECK: &str = "check --scheme redis-cluster --nodes 4 --keys keys.csv";

fn rows(count: usize, row: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| row(number) + "\n").collect()
}

#[test]
fn a_few_big_keys_of_one_pattern_are_named_as_a_family() {
    let users = rows(3000, |user| format!("user:{user},1000"));
    let carts = rows(14, |cart| format!("cart:{},500000", 1400 + 7 * cart));
    let sandbox = Sandbox::with("keys.csv", format!("key,bytes\n{users}{carts}"));
    for flags in ["", " --replicas 2"] {
        let check = format!("check --scheme ring:vnodes=2000 --nodes 5 --keys keys.csv{flags}");
        let found = sandbox.json(&check);
        let families = found["families"].as_array().unwrap();
        let figures = |family: &Value| json!([family["pattern"], family["keys"], family["share"]["bytes"]]);
        assert_eq!(
            families.iter().map(figures).collect::<Value>(),
            json!([["user:*", 3000, 0.3], ["cart:*", 14, 0.7]])
        );
        let excess: f64 = families.iter().map(|family| family["excess"]["bytes"].as_f64().unwrap()).sum();
        let balance = if flags.is_empty() { &found["balance"] } else { &found["copies"]["balance"] };
        assert!((excess + 1.0 - balance["bytes"]["max_mean"].as_f64().unwrap()).abs() < 1e-9);
        assert!(sandbox.run(&check).contains("The family `cart:*` has only 14 keys, but 70.0% of the bytes"));
        assert!(actions(&found)[0].starts_with("Split the keys of `cart:*`"));
    }
}

#[test]
fn a_family_that_is_mostly_one_key_is_that_key_s_doing() {
    let users = rows(3000, |user| format!("user:{user},1000"));
    let carts = rows(14, |cart| format!("cart:{cart},{}", if cart == 0 { 3_000_000 } else { 20_000 }));
    let said = Sandbox::with("keys.csv", format!("key,bytes\n{users}{carts}")).run(CHECK);
    assert!(said.contains("Its key cart:0 alone") && !said.contains("The family"), "{said}");
}

#[test]
fn one_tag_behind_three_measures_is_one_cause_with_one_plan() {
    let tagged =
        rows(700, |order| format!("{{shop9}}:order:{order},{},{}", 10 + order % 3, 1000 + order % 7));
    let others = rows(2000, |item| format!("item:{item},10,1000"));
    let sandbox = Sandbox::with("keys.csv", format!("key,requests,bytes\n{tagged}{others}"));
    let said = sandbox.run(CHECK);
    assert_eq!(said.matches("Cause: ").count(), 1, "{said}");
    let found = sandbox.json(CHECK);
    let [best, plan] = actions(&found)[..] else { panic!("{said}") };
    assert!(best.starts_with("Drop or split the tag {shop9}") && plan.starts_with("Move "), "{said}");
}
