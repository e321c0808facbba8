//! Each format against counts worked out by hand.

use std::io::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::error::Result;

/// Each distinct key as `key=requests/bytes`, parted by bars.
fn read_as(format: &str, bytes: &[u8]) -> Result<(FileSummary, String)> {
    let mut counter = KeyCounter::new(super::Keeping::Nothing);
    counter.read("x.log", bytes, &Dialect::from_flags(format, false)?)?;
    let keys = counter.finish()?;
    let summary = keys.files[0].clone();
    let amount = |column: &Option<std::sync::Arc<Vec<u64>>>, key: usize| {
        column.as_ref().map_or(0, |amounts| amounts[key])
    };
    let entry = |(at, key): (usize, &[u8])| {
        format!("{}={}/{}", key.escape_ascii(), amount(&keys.requests, at), amount(&keys.bytes, at))
    };
    Ok((summary, keys.iter().enumerate().map(entry).collect::<Vec<_>>().join("|")))
}

fn refusal(format: &str, text: &str) -> String {
    read_as(format, text.as_bytes()).unwrap_err().to_string()
}

/// Format, text, rows and reading.
const SAMPLES: &[(&str, &str, u64, &str)] = &[
    ("lines", "a\n b \na,b c\n\"q\"\na\nplain", 6, r#"a=2/0| b =1/0|a,b c=1/0|\"q\"=1/0|plain=1/0"#),
    ("quoted", "\"a\"\n\"\"\n\"\\xff\\n\"\n\"a\"\n", 4, r"a=2/0|=1/0|\xff\n=1/0"),
    ("csv", "key,requests,bytes\na,2,10\n\"b,c\",3,20\na,5,30\nd,e,1,1\n", 4, "a=7/30|b,c=3/20|d,e=1/1"),
    ("csv", "size\tkey\n7\t'=1+1\n", 1, "=1+1=1/7"),
    ("uniq-c", "      2 a b\n1234567  c\n", 2, "a b=2/0| c=1234567/0"),
    ("twitter", "0,a,b,3,10,1,get,0\n1,c,1,0,2,set,60\n2,a,b,3,12,1,get,0\n", 3, "a,b=2/12|c=1/0"),
    ("meta", "op,size,op_count,key\nGET,5,3,a\nSET,9,0,b\nGET,5,1,a\n", 3, "a=4/5"),
    (
        "rdb",
        "database,type,key,size_in_bytes,encoding\n0,list,q \"x\",y,50,zip\n0,set,a,1,zip\n1,set,a,2,zip\n",
        3,
        r#"q \"x\",y=0/50|a=0/3"#,
    ),
    (
        "monitor",
        "OK\n1.5 [0 127.0.0.1:1] \"MSET\" \"a\" \"1\" \"b\" \"2\"\n1.6 [0 lua] \"get\" \"a\"\n1.7 [0 [::1]:2] \"PING\"\n\
         1.8 [0 unix:/s] \"eval\" \"x\" \"1\" \"c\" \"d\"\n",
        4,
        "a=2/0|b=1/0|c=1/0",
    ),
];

#[test]
fn every_format_is_told_and_read_however_it_was_saved() {
    for &(format, text, rows, expected) in SAMPLES {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(text.as_bytes()).unwrap();
        let variants = [
            text.as_bytes().to_vec(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            format!("\n{}", text.replace('\n', "\n\n")).into_bytes(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            gzip.finish().unwrap(),
            zstd::encode_all(text.as_bytes(), 1).unwrap(),
        ];
        for (number, variant) in variants.iter().enumerate() {
            let (summary, found) = read_as("auto", variant).unwrap();
            assert_eq!((summary.format, summary.rows, &*found), (format, rows, expected), "variant {number}");
        }
    }
}

#[test]
fn a_table_may_have_a_title_semicolons_and_capitals() {
    let (summary, found) = read_as("auto", b"Keys in May;\n;\nKEY;Count\na,b;2\n;\nc;3\n").unwrap();
    assert_eq!((summary.rows, &*found), (2, "a,b=2/0|c=3/0"));
}

#[test]
fn a_header_may_be_typed_with_spaces() {
    assert_eq!(
        read_as("auto", b"Op, Key, Op Count, Size\nGET, a, 3, 5\nGET,  b, 1, 2\n").unwrap().1,
        "a=3/5| b=1/2"
    );
}

#[test]
fn trailing_spaces_are_dropped_after_a_quote_and_else_kept_with_a_warning() {
    assert_eq!(read_as("auto", b"\"a\" \n\"b\" \n").unwrap().1, "a=1/0|b=1/0");
    let (summary, found) = read_as("auto", b"a \nb \n").unwrap();
    assert!(found == "a =1/0|b =1/0" && summary.warnings[0].contains("end in a space"));
}

#[test]
fn spaces_around_a_key_in_a_table_are_kept_with_a_warning() {
    let (summary, found) = read_as("auto", b"key,count\na,1\n b ,2\n").unwrap();
    assert!(found == "a=1/0| b =2/0" && summary.warnings[0].contains("the spaces around ` b `"));
    assert!(read_as("auto", b"key,count\n\" b \",2\n").unwrap().0.warnings.is_empty());
}

#[test]
fn formats_that_cannot_be_told_are_asked_for_and_then_read() {
    let record =
        |id: u64, size: u32| [&[0; 4][..], &id.to_le_bytes(), &size.to_le_bytes(), &[0xff; 8]].concat();
    let cases = [
        ("key-count", b"a,b,2\nc,3\n".to_vec(), "a,b=2/0|c=3/0"),
        ("uniq-c", b"12 monkeys\n7 samurai\n".to_vec(), "monkeys=12/0|samurai=7/0"),
        ("csv", b"key\na\n".to_vec(), "a=1/0"),
        ("oracle-general", [record(10, 5), record(2, 6), record(10, 5)].concat(), "10=2/5|2=1/6"),
    ];
    for (format, bytes, expected) in cases {
        let question = read_as("auto", &bytes).unwrap_err().to_string();
        assert!(question.contains(&format!("--keys-format {format}")), "{question}");
        assert_eq!(read_as(format, &bytes).unwrap().1, expected);
    }
    assert_eq!(
        read_as("columns:column=2,separator=bar,header=true", b"t|id\n1|a\n2|a\n").unwrap().1,
        "a=2/0"
    );
}

#[test]
fn a_broken_row_is_refused_with_its_line_or_else_counted() {
    let cases = [
        ("key,count\na,1\nb,x\n", "line 3"),
        ("key,count\na,1\nb,-1\n", "line 3"),
        ("key,count\na,1\nb,1.000\n", "line 3"),
        ("key,count\na,1\nb,2\nTotal,3\n", "line 4"),
        ("key,count\na,1\n\"b,2\n", "never closed"),
        ("1.5 [0 lua] \"get\" \"a\"\n1.6 [0 lua] \"get\" \"b\n", "line 2"),
        ("0,a,1,1,1,get,0\n0,a,1,1,1,get,0\n0,a,1\n", "line 3"),
    ];
    for (text, phrase) in cases {
        assert!(refusal("auto", text).contains(phrase), "{text}: {}", refusal("auto", text));
        assert_eq!(read_as("auto:skip_bad_rows=true", text.as_bytes()).unwrap().0.skipped, 1, "{text}");
    }
    assert!(refusal("oracle-general", &"x".repeat(30)).contains("record 2"));
    assert!(refusal("auto", "\n").contains("no keys"));
    assert!(
        refusal("auto", &format!("a\n{}", "x".repeat((1 << 20) + 1))).contains("line 2: the line is over")
    );
}

#[test]
fn what_is_not_a_list_of_keys_is_refused_or_warned_of() {
    assert!(refusal("auto", "PK\x03\x04a\nb\n").contains("a zip archive"));
    assert!(refusal("auto", "BZh91AY&SYa\nb\n").contains("a bzip2 archive"));
    assert!(refusal("auto", "key,share\na,0.75\nb,0.25\n").contains("`share`"));
    assert!(refusal("auto", "key,count\na,9,000\n").contains("thousands"));
    for (text, phrase) in
        [("key,hits,size\na,9,1\n", "`hits`"), ("[\"a\",\"b\"]\n", "JSON"), ("a 1\nb 2\nc 3\n", "a table")]
    {
        assert!(read_as("auto", text.as_bytes()).unwrap().0.warnings[0].contains(phrase), "{text}");
    }
    assert_eq!(read_as("auto", b" 9) \"a\"\n10) \"b\"\n").unwrap().1, "a=1/0|b=1/0");
}

#[test]
fn a_cut_archive_is_refused() {
    let text: String = (0..50_000).map(|number| format!("k{number}\n")).collect();
    let whole = zstd::encode_all(text.as_bytes(), 1).unwrap();
    assert!(
        read_as("auto", &whole[..whole.len() - 9]).unwrap_err().to_string().contains("is the file whole")
    );
}

#[test]
fn a_small_archive_of_huge_distinct_keys_is_refused() {
    let mut archive = zstd::Encoder::new(Vec::new(), 1).unwrap();
    let padding = "x".repeat(1 << 19);
    (0..400).for_each(|number| writeln!(archive, "{padding}{number}").unwrap());
    assert!(read_as("lines", &archive.finish().unwrap()).unwrap_err().to_string().contains("expand to"));
}

#[test]
fn counts_equal_those_of_a_plain_map() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let rows: Vec<String> = (0..200_000)
        .map(|_| format!("k{}", rng.random_range(0..300u64) * rng.random_range(0..300)))
        .collect();
    let mut plain = std::collections::HashMap::new();
    rows.iter().for_each(|key| *plain.entry(key.as_bytes()).or_insert(0) += 1);
    let mut counter = KeyCounter::new(super::Keeping::Nothing);
    counter.read("x.log", rows.join("\n").as_bytes(), &Dialect::from_flags("auto", false).unwrap()).unwrap();
    let keys = counter.finish().unwrap();
    assert_eq!(keys.len(), plain.len());
    assert!(
        keys.iter().zip(keys.requests.as_deref().unwrap()).all(|(key, requests)| plain[key] == *requests)
    );
}

#[test]
fn a_table_with_spaces_after_its_separators_gives_bare_keys() {
    let trace = "# time, object, size\n0, 71, 7\n0,  8, 2\n1, \"71\", 7\n";
    assert!(refusal("auto", trace).contains("pass `--keys-format columns:column=2,header=true`"));
    assert_eq!(read_as("columns:column=2,header=true", trace.as_bytes()).unwrap().1, "71=2/0|8=1/0");
    assert!(read_as("columns:column=2", trace.as_bytes()).unwrap().0.warnings[0].contains("header=true"));
    assert_eq!(read_as("columns:separator=bar", b"a  | 1\nbb | 2\n").unwrap().1, "a=1/0|bb=1/0");
    // A space that only some rows have is the key's own.
    assert_eq!(read_as("columns:column=2", b"0,a\n1, a\n").unwrap().1, "a=1/0| a=1/0");
}

#[test]
fn optional_columns_may_be_absent_or_unnamed() {
    let (summary, found) =
        read_as("auto", b"key,op,size,op_count\n1,GET,8,2\n2,SET,9,3,60\n3,GET,7\n").unwrap();
    assert_eq!(found, "1=2/8|2=3/9|3=1/7");
    assert!(summary.warnings[0].contains("more cells than the header"));
    assert!(refusal("auto", "key,op,size\n1,GET\n").contains("2 cells, not 3"));
    assert_eq!(read_as("auto", b"key,count,note\na,2\nb,3,x\n").unwrap().1, "a=2/0|b=3/0");
    let (summary, _) = read_as("auto", b"key,op,count\na,GET,1\nb,SET,3,60\n").unwrap();
    assert!(summary.warnings[0].contains("`b,SET`"));
}

/// Turns lines of `CLIENT COMMAND ARGUMENT...` into a log.
fn monitor_log(commands: &str) -> Vec<u8> {
    let mut log = String::new();
    for line in commands.lines() {
        let (client, command) = line.trim().split_once(' ').unwrap();
        log += &format!("1.5 [0 {client}] \"{}\"\n", command.replace(' ', "\" \""));
    }
    log.into_bytes()
}

/// The keys of the built-in commands are those that `COMMAND GETKEYS` gives. Those of modules are from their manuals.
#[test]
fn the_keys_of_a_command_are_where_redis_finds_them() {
    for (command, keys) in [
        ("MSETEX 2 a 1 b 2 EX 60", "a b"),
        ("SORT a BY store ALPHA", "a"),
        ("SORT a GET store LIMIT 0 1 STORE b", "a b"),
        ("GEORADIUS a 1 1 1 km STOREDIST b", "a b"),
        ("GEORADIUSBYMEMBER a store 1 km", "a"),
        ("XREADGROUP GROUP streams streams COUNT 1 STREAMS a b > >", "a b"),
        ("MIGRATE host 1  0 9 AUTH keys KEYS a b", "a b"),
        ("HSETEX a FIELDS 1 f v", "a"),
        ("JSON.MGET a b $.x", "a b"),
        ("JSON.MSET a $ 1 b $ 2", "a b"),
        ("JSON.DEBUG MEMORY a", "a"),
        ("TS.MADD a * 1 b * 2", "a b"),
        ("CMS.MERGE c 2 a b WEIGHTS 1 2", "a b c"),
        ("TS.MRANGE - + FILTER x=y", ""),
        ("FT.SEARCH index word", ""),
        ("COMMANDLOG GET 1 slow", ""),
    ] {
        let (summary, found) = read_as("auto", &monitor_log(&format!("c:1 {command}\nc:1 GET end"))).unwrap();
        assert_eq!(found.replace("=1/0|", " "), format!("{keys} end=1/0").trim_start(), "{command}");
        assert!(summary.warnings.is_empty(), "{command}");
    }
    let (summary, found) =
        read_as("auto", &monitor_log("c:1 NEW.GET a\nc:1 NEW.GET b\nc:1 NEW.PING")).unwrap();
    assert_eq!(found, "a=1/0|b=1/0");
    assert!(summary.warnings[0].contains("`new.get` is not known, so in 2 rows"));
}

#[test]
fn a_script_is_one_request_for_each_of_its_keys() {
    let script =
        "c:1 EVALSHA 0f 2 a unused\nlua INCR a\nlua EXPIRE a 9\nlua GET undeclared\nlua GET undeclared";
    let log = monitor_log(&format!("{script}\n{script}\nc:1 GET a"));
    assert_eq!(read_as("auto", &log).unwrap().1, "a=3/0|unused=2/0|undeclared=2/0");
}

#[test]
fn a_tools_report_is_refused_unless_the_format_is_named() {
    let node = format!("{} 127.0.0.1:1@2 myself,master - 0 0 1 connected 0-16383\n", "ab".repeat(20));
    for (text, phrase) in [
        ("\n# Scanning the entire keyspace to find biggest keys as well as\n", "--memkeys"),
        ("[00.00%] Hot key \"k\" found so far with counter 6\n", "--hotkeys"),
        ("# Memory\r\nused_memory:1128552\r\n", "INFO"),
        ("# Keyspace\r\ndb0:keys=95,expires=0,avg_ttl=0\r\n", "INFO"),
        (&node, "CLUSTER NODES"),
        ("NOAUTH Authentication required.\n", "an error message"),
        ("key=a exp=-1 la=5 cas=2 fetch=no cls=1 size=63\n", "memcached"),
    ] {
        assert!(refusal("auto", text).contains(phrase), "{text}");
        assert!(read_as("lines", text.as_bytes()).is_ok());
    }
}

fn doubts_about(format: &str, text: &str) -> Vec<String> {
    let mut counter = KeyCounter::new(super::Keeping::Nothing);
    counter.read("x.log", text.as_bytes(), &Dialect::from_flags(format, false).unwrap()).unwrap();
    counter.finish().unwrap().doubts
}

#[test]
fn only_what_is_very_likely_not_keys_is_doubted() {
    assert_eq!(
        doubts_about("auto", &"200\n".repeat(5000)),
        ["All 5,000 rows of x.log have the same key, `200`."]
    );
    let prose = "It was the best of times\nand it was also the worst\nof all the times there were\n";
    for (text, phrase) in [
        ("host\n".repeat(1000), "the same key"),
        ("200\n404\n-\n".repeat(50), "status codes"),
        ("   900 GET\n    80 POST\n".to_owned(), "methods"),
        (prose.to_owned(), "prose"),
        ("a\tx\nb\ty\nc\tz\n".to_owned(), "a table"),
        ("[\"a\",\"b\"]\n".to_owned(), "JSON"),
    ] {
        assert!(doubts_about("auto", &text)[0].contains(phrase), "{text:.40}");
    }
    assert!(doubts_about("lines", prose).is_empty());
    let numbers: String = (0..1000).map(|id| format!("{id}\n")).collect();
    for text in
        [&numbers, &"a\nb\n".repeat(5000), "key,count\nhot,9000\n", "New York\nSan Jose\nLos Angeles\n"]
    {
        assert!(doubts_about("auto", text).is_empty(), "{text:.40}");
    }
}

#[test]
fn a_stray_row_is_not_passed_over_or_taken_in_silence() {
    assert!(refusal("auto", "NaN,a,1,1,1,get,0\n0,b,1,1,1,get,0\n").contains("line 1"));
    assert!(refusal("auto", "0,,1,1,1,get,0\n").contains("the key is missing"));
    assert!(read_as("auto", b"a\n  \nb\n").unwrap().0.warnings[0].contains("in 1 line"));
    let (summary, _) = read_as("columns:column=2,header=true", b"May,\ntime,id\n0,7\n").unwrap();
    assert!(summary.warnings[0].contains("`time,id` is read as a request"));
}
