//! How the listeners use a cluster. The filter hashes the key, and the cluster sees only the number.

use shardlab_core::error::{Result, bail};
use shardlab_core::workload::file::{Field, KeyPiece, ProxyKey, Reach};

use super::tree::Tree;
use crate::config::not_modelled_but;

#[derive(Default)]
pub(super) struct Usage {
    /// The options of the scheme that say how keys are hashed.
    pub options: Vec<(&'static str, &'static str)>,
    pub key: Option<ProxyKey>,
    /// This is set if a log may have requests that went elsewhere.
    pub reach: Option<Reach>,
    pub warnings: Vec<String>,
}

pub(super) fn usage_of(cluster: &str, listeners: Tree) -> Result<Usage> {
    let uses = |tree: &Tree| {
        let weighted = tree.find_all("weighted_clusters").into_iter().flat_map(|all| all.find_all("name"));
        tree.find_all("cluster").into_iter().chain(weighted).any(|name| name.text() == cluster)
    };
    let filters = listeners.find_all("typed_config");
    if let Some(redis) = filters.iter().find(|filter| filter.has("prefix_routes") && uses(filter)) {
        let hashes_tags =
            if redis.get("settings").get("enable_hashtagging").text() == "true" { "true" } else { "false" };
        return Ok(Usage {
            options: vec![("filter", "redis_proxy"), ("enable_hashtagging", hashes_tags)],
            ..Usage::default()
        });
    }
    let routes: Vec<Tree> = listeners.find_all("routes").into_iter().flat_map(Tree::items).collect();
    let of_tcp = filters.iter().copied().filter(|filter| filter.get("@type").text().contains("TcpProxy"));
    let actions: Vec<Tree> =
        routes.iter().map(|route| route.get("route")).chain(of_tcp).filter(uses).collect();
    if actions.is_empty() {
        let warning = "no listener here uses this cluster, so its keys are taken to be hashed as those of HTTP are; \
                       under the Redis proxy, set filter=redis_proxy in --scheme";
        return Ok(Usage { warnings: vec![warning.to_owned()], ..Usage::default() });
    }
    let keys: Vec<Option<ProxyKey>> = actions.iter().map(|action| key_of(*action)).collect::<Result<_>>()?;
    let Some(key) = keys.iter().flatten().next().cloned() else {
        bail!("no route to it has a `hash_policy`, so Envoy picks hosts at random; add one");
    };
    let is_uniform = keys.iter().all(|other| other.as_ref().is_some_and(|other| other.words == key.words));
    let takes_all = |route: &Tree| {
        route.get("match").get("prefix").text() == "/" && route.get("route").get("cluster").text() == cluster
    };
    let is_plain = is_uniform && routes.iter().all(takes_all);
    Ok(Usage {
        key: Some(key),
        reach: (!is_plain).then(|| Reach::Doubtful("the config's `routes` are not followed".into())),
        ..Usage::default()
    })
}

fn key_of(action: Tree) -> Result<Option<ProxyKey>> {
    let policies = action.get("hash_policy").items();
    let Some(&policy) = policies.first() else { return Ok(None) };
    if policies.len() > 1 && policy.get("terminal").text() != "true" {
        return Err(not_modelled_but("a `hash_policy` of several entries", "keep one in a copy of the file"));
    }
    let header = policy.get("header");
    let (piece, words) = if header.has("header_name") && !header.has("regex_rewrite") {
        let name = header.get("header_name").text();
        (KeyPiece::Whole(Field::of_header(&name)), format!("header {name}"))
    } else if policy.has("query_parameter") {
        let name = policy.get("query_parameter").get("name").text();
        (KeyPiece::Argument { name: name.clone(), ignores_case: false }, format!("query_parameter {name}"))
    } else if policy.has("cookie") {
        let name = policy.get("cookie").get("name").text();
        (KeyPiece::Whole(Field::Named(format!("cookie_{name}"))), format!("cookie {name}"))
    } else if policy.has("connection_properties") || policy.has("source_ip") {
        (KeyPiece::Whole(Field::Ip), "source_ip".to_owned())
    } else {
        (KeyPiece::Whole(Field::Named("hash_key".to_owned())), "hash_policy".to_owned())
    };
    Ok(Some(ProxyKey::of_one(piece, &words)))
}
