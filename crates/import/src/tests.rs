use shardlab_core::cluster::Node;
use shardlab_core::scheme::Scheme;

use super::*;

/// The scheme, then each node as `name*weight`, with `!` if it is down and `=` before an id or alias.
fn read(text: &str, pool: Option<&str>) -> String {
    let config = Config::from_text(text, pool).unwrap();
    let node = |node: &Node| {
        let label = node.alias.clone().or(node.id.map(|id| id.to_string())).map(|label| format!("={label}"));
        format!(
            " {}*{}{}{}",
            node.name,
            node.weight,
            if node.up { "" } else { "!" },
            label.unwrap_or_default()
        )
    };
    config.scheme.to_string() + &config.cluster.nodes().iter().map(node).collect::<String>()
}

fn assert_refused(text: &str, phrases: &[&str]) {
    let message = Config::from_text(text, None).unwrap_err().to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{text}\ngave: {message}");
}

fn redis(lines: &[&str]) -> String {
    let line =
        |(id, line): (usize, &&str)| format!("{id:040x} {}\r\n", line.replace(" _", " - 0 0 1 connected"));
    lines.iter().enumerate().map(line).collect()
}

#[test]
fn redis_nodes_are_the_masters_with_myself_first() {
    let text = redis(&[
        "10.0.0.1:7000@17000,one.example.net,shard-id=ab master,fail? _ 0-99 200",
        "::1:7001@17001 myself,master _ 100-199 [100->-00] [0-<-01]",
        "10.0.0.3:7002@17002 slave _",
        "10.0.0.4:7003 master,fail _ 201-16000",
        "10.0.0.1:7000@17000 master,fail _",
    ]) + "\nvars currentEpoch 1 lastVoteEpoch 0\n";
    let forgotten = format!("10.0.0.1:7000/{:040x}", 4);
    assert_eq!(
        read(&text, None),
        format!("redis-cluster ::1:7001*1 10.0.0.1:7000*1 10.0.0.4:7003*1! {forgotten}*1!")
    );

    let config = Config::from_text(&text, None).unwrap();
    assert!(
        config.warnings[0].starts_with("2 slots in migration")
            && config.warnings[1].starts_with("383 slots unassigned")
    );
    let placement = config.scheme.place(&config.cluster).unwrap();
    assert_eq!(
        [0, 100, 200, 201, 16001].map(|slot| placement.locate_hash(slot)),
        [Some(1), Some(0), Some(1), Some(2), None]
    );
}

#[test]
fn redis_masters_without_slots_are_not_given_any() {
    let config = Config::from_text(&redis(&[":7000@17000 myself,master _"]), None).unwrap();
    assert_eq!(config.scheme.place(&config.cluster).unwrap().locate("key"), None);
    assert!("slots".parse::<Scheme>().unwrap().place(&config.cluster).is_err());
}

#[test]
fn redis_damage_is_refused() {
    assert_refused(&redis(&["a:1 master _ 0-9", "b:1 master _ 9"]), &["line 2", "slot 9 overlaps"]);
    assert_refused(&redis(&["a:1 master _ 0-9", "b:1 master -"]), &["line 2", "unedited"]);
    assert_refused(&redis(&["a:1 master _ 0-9", "b:1 MASTER _ 10"]), &["line 2", "unknown flag"]);
}

const NUTCRACKER: &str = "# pools
alpha:
  listen: 127.0.0.1:22121
  hash: murmur   # fast
  hash_tag: \"{}\"
  auto_eject_hosts: true
  timeout: 400
  servers:
   - 10.0.0.1:6379:2 one
   - /run/redis.sock:1 two
";

#[test]
fn twemproxy_pools_are_read_and_listed() {
    assert_eq!(
        read(NUTCRACKER, None),
        "twemproxy:hash=murmur,hash_tag={} 10.0.0.1:6379*2=one /run/redis.sock*1=two"
    );
    let both = format!("{NUTCRACKER}beta:\n  servers: ['h:1:3']\n");
    assert_refused(&both, &["name one as the `pool`", "alpha, beta"]);
    assert_eq!(read(&both, Some("beta")), "twemproxy:auto_eject_hosts=false h:1*3");
    assert!(Config::from_text(&both, Some("bet")).unwrap_err().to_string().contains("did you mean `beta`"));
}

#[test]
fn twemproxy_refuses_what_it_cannot_model() {
    assert_refused(
        &NUTCRACKER.replace("timeout: 400", "distribution: random"),
        &["line 7", "`distribution: random`"],
    );
    assert_refused(&NUTCRACKER.replace("6379:2", "6379"), &["line 9", "host:port:weight"]);
    assert_refused(&NUTCRACKER.replace("murmur", "murmur3"), &["line 4", "did you mean `murmur`"]);
    assert_refused(&NUTCRACKER.replace("\"{}\"", "{}"), &["line 5", "in quotes"]);
    assert_refused(&NUTCRACKER.replace("  listen", "\tlisten"), &["line 3", "a tab"]);
}

const UPSTREAM: &str = "upstream cache { # the only one
    server 10.0.0.9 backup;
    hash $scheme${host}:$request_uri consistent;
    server [::1]:80 weight=3 max_fails=2 max_conns=0;
    server \"unix:/run/a.sock\" down; keepalive 8;
}
";

#[test]
fn nginx_upstreams_are_read_bare_or_nested() {
    let expected = "nginx:consistent=true [::1]:80*3 unix:/run/a.sock*1!";
    assert_eq!(read(UPSTREAM, None), expected);
    let other = "upstream app { hash $uri; server a; }";
    let site = "server { listen 80; location ~ \"^/(a|b){2}$\" { add_header X '};#'; content_by_lua_block { t = {1} } } }";
    let whole = format!("events {{}}\nhttp {{ include mime.types;\n{other}\n{UPSTREAM}{site} }}");
    assert_refused(&whole, &["name one as the `pool`", "app, cache"]);
    assert_eq!(read(&whole, Some("cache")), expected);
    let warnings =
        Config::from_text("upstream u { hash $k; server cache.example.net; }", None).unwrap().warnings;
    assert!(warnings[0].contains("cache.example.net"));
}

#[test]
fn nginx_refuses_what_it_cannot_model() {
    for directive in ["least_conn", "random two", "sticky cookie id", "include more.conf"] {
        assert_refused(
            &UPSTREAM.replace("keepalive 8", directive),
            &["line 5", directive.split(' ').next().unwrap()],
        );
    }
    for parameter in ["service=http", "drain", "backup", "wieght=2"] {
        assert_refused(&UPSTREAM.replace("max_conns=0", parameter), &["line 4", parameter]);
    }
    assert_refused("upstream u { server a; }", &["line 1", "no `hash`"]);
    assert_refused("upstream u { hash $k; server a;", &["nginx -t"]);
    assert_refused(&format!("{UPSTREAM}{}", "a {".repeat(100_000)), &["nested"]);
}

const HAPROXY: &str = "defaults base
  mode http
  hash-type consistent djb2 avalanche
  hash-balance-factor 150
  default-server weight 10
defaults web from base
  balance uri whole
peers others
  server peer 10.9.9.9:1
backend cache
  hash-balance-factor 0
  http-request set-header X 'it\\'s # fine
  server a 10.0.0.1:80 check cookie backup
  default-server disabled
  server b 10.0.0.2:80 id 7 weight 3#was 5
  server c 10.0.0.3:80 enabled backup
  option httpchk
";

#[test]
fn haproxy_backends_inherit_from_their_defaults() {
    let nodes = "10.0.0.1:80*10 10.0.0.2:80*3!=7 10.0.0.3:80*0";
    assert_eq!(read(HAPROXY, None), format!("haproxy:avalanche=true,hash=djb2,hash-type=consistent {nodes}"));
    let more =
        "defaults\nlisten plain\n balance hash path\n server z z:1\nbackend old from web\n server y y:1\n";
    let all = format!("{HAPROXY}{more}");
    assert_refused(&all, &["name one as the `pool`", "cache, plain, old"]);
    assert_eq!(read(&all, Some("plain")), "haproxy:avalanche=false,balance=uri,path-only=true z:1*1");
    let factors = ["old", "cache"].map(|pool| Config::from_text(&all, Some(pool)).unwrap().balance_factor);
    assert_eq!(factors, [Some(150), None]);
}

#[test]
fn haproxy_refuses_what_it_cannot_model() {
    let directives = "balance hash src,ipmask|balance hash src_port|balance roundrobin|\
        hash-type consistent none|\
        hash-preserve-affinity maxconn|use-server a if x|stick on src|cookie ID insert|\
        option persist|load-server-state-from-file global";
    for directive in directives.split('|') {
        assert_refused(
            &HAPROXY.replace("option httpchk", directive),
            &["line 17", directive, "not modelled"],
        );
    }
    assert_refused(&HAPROXY.replace("check", "hash-key addr"), &["line 13", "hash-key addr"]);
    assert_refused(
        &HAPROXY.replace("option httpchk", ".if defined(X)\nserver d d:1\n.endif"),
        &["line 18", "`.if`"],
    );
    assert_refused(&HAPROXY.replace("mode http", "mode tcp"), &["line 7", "mode http"]);
    assert_refused(&HAPROXY.replace("balance uri whole", ""), &["line 10", "no `balance`"]);
}

#[test]
fn other_files_are_not_guessed_at() {
    assert_refused("name,weight\na,1\n", &["--nodes"]);
    assert_refused("Dear reader, hello.\n", &["none of these", "CLUSTER NODES"]);
}

#[test]
fn a_redis_node_that_speaks_only_tls_is_named_by_that_port() {
    let text = redis(&[
        "10.0.0.1:0@31301,,tls-port=21301,shard-id=ab myself,master _ 0-99",
        "10.0.0.1:0@31302,host,tls-port=21302 master _ 100-16383",
        "10.0.0.1:6379@31303,,tls-port=21303 master _",
    ]);
    assert_eq!(read(&text, None), "redis-cluster 10.0.0.1:21301*1 10.0.0.1:21302*1 10.0.0.1:6379*1");
}

#[test]
fn a_suspected_master_gives_its_address_up_to_a_live_one() {
    let text = redis(&["a:1 master,fail? _ 0-99", "a:1 master _ 100-16383"]);
    assert_eq!(read(&text, None), format!("redis-cluster a:1/{:040x}*1 a:1*1", 0));
}

/// `nutcracker -t` passes each of these.
#[test]
fn twemproxy_values_are_only_text() {
    let expected = read(NUTCRACKER, None);
    for (plain, odd) in [
        ("timeout: 400", "redis: true\n  redis_auth: 12e4567890"),
        ("timeout: 400", "redis: true\n  redis_auth: .nan"),
        ("timeout: 400", "redis: true\n  redis_auth: 99999999999999999999999999999999999999999"),
        ("servers:", "\"servers\":"),
        ("servers:", "servers :"),
    ] {
        assert_eq!(read(&NUTCRACKER.replace(plain, odd), None), expected, "{odd}");
    }
}

#[test]
fn an_error_never_shows_a_password() {
    for text in [
        NUTCRACKER.replace("timeout: 400", "redis_auth: *hunter2"),
        NUTCRACKER.replace("timeout: 400", "redis_auth: !!int hunter2"),
        NUTCRACKER.replace("# pools", "redis_auth: hunter2"),
        NUTCRACKER.replace(" one", " one hunter2 x"),
        NUTCRACKER.replace(":2 one", ":2:hunter2"),
        format!("AUTH hunter2\n{}", redis(&["a:1 master _ 0-9"])),
        HAPROXY.replace("option httpchk", "use-server a if { hdr(token) hunter2 }"),
        HAPROXY.replace("option httpchk", "balance hash url,hmac(sha1,hunter2)"),
    ] {
        let message = Config::from_text(&text, None).unwrap_err().to_string();
        assert!(message.contains("line") && !message.contains("hunter2"), "{message}");
    }
    for text in ["requirepass hunter2\n", "redis://:hunter2@a:1\nredis://:hunter2@a:1\n"] {
        let message = shardlab_core::cluster::ClusterTemplate::parse(text).unwrap_err().to_string();
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn nginx_words_end_where_nginx_ends_them() {
    let expected = read(UPSTREAM, None);
    for other in [
        "add_header X-A it's;",
        "add_header X-A a}b;",
        "add_header X-A a#b;",
        r#"location ~ ^/[^'"]+$ { return 204; }"#,
        r"location ~ ^/a\{2\}\; { return 204; }",
        r#"if ($a = "b") { return 204; }"#,
        "map $a $b {\n 3f786850e387550fdab836ed7e6dc881de23001b 1;\n}",
        "return 200 '\nservers: 2\n';",
        "content_by_lua_block { -- it's }\n a = '}' .. [=[ ]] } ]=] --[[\n}]] b = #t[1] }",
    ] {
        assert_eq!(read(&format!("http {{ {other}\n{UPSTREAM} }}"), None), expected, "{other}");
    }
    assert_eq!(read(&UPSTREAM.replace("upstream cache {", "upstream\n cache\n\n{"), None), expected);
    assert_eq!(read(&UPSTREAM.replace("server 10.0.0.9 backup", "least_conn"), None), expected);
    let dump = format!(
        "2026/01/01 00:00:00 [warn] 7#7: load balancing method redefined in u.conf:1\n\
         nginx: configuration file n.conf test is successful\n# configuration file n.conf:\n\
         http {{ include u.conf; }}\n# configuration file u.conf:\n{UPSTREAM}"
    );
    assert_eq!(read(&dump, None), expected);
    let dump = "# configuration file /etc/n.conf:\nupstream u { hash $k; include s/*; include t/*; }\n\
                # configuration file /etc/s/b:\nserver b;\n# configuration file /etc/s/a:\nserver a;\n";
    assert_eq!(read(dump, None), "nginx a*1 b*1");
}

#[test]
fn what_may_differ_at_run_time_is_a_warning() {
    for (text, phrase) in [
        ("upstream u { hash $k; server 10.0.0.1 max_conns=9; }", "`max_conns`"),
        ("upstream u { hash $k consistent; server app.invalid resolve; }", "round robin"),
        ("upstream u { hash $binary_remote_addr; server 10.0.0.1; }", "IP addresses"),
        ("upstream u { hash $uri; server 10.0.0.1; }", "without its query"),
        (HAPROXY, "3.0 to 3.2"),
    ] {
        let warnings = Config::from_text(text, None).unwrap().warnings;
        assert!(warnings.iter().any(|warning| warning.contains(phrase)), "{warnings:?}");
    }
}

#[test]
fn the_live_lines_of_an_address_are_one_node() {
    let backend = "backend b\n balance source\n server a a:1 weight 2\n server s1 z:1 disabled\n\
                   server b b:1\n server c a:1\n server s2 z:1 disabled\n server d b:1 backup\n";
    assert_eq!(
        read(backend, None),
        "haproxy:avalanche=false,balance=source a:1*3 z:1/s1*1! b:1*1 z:1/s2*1! b:1/d*0"
    );
    let upstream = "upstream u { hash $k consistent; server 10.0.0.1 down; server 10.0.0.1 weight=2; }";
    assert_eq!(read(upstream, None), "nginx:consistent=true 10.0.0.1*2");
}
