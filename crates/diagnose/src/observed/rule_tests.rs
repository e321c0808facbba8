//! Each rule for a verdict, on small tables that lie just to either side of it.

use shardlab_core::scheme::Scheme;
use shardlab_import::loads::Observed;

use super::known::Known;
use super::verdict::{Reason, Verdict};
use super::{Setup, choose, judge};
use crate::Cause::{self, Assignment, Chance, Points, Unexplained};

/// Judges the last column. The rows are parted by spaces, and the nodes' names are added.
fn verdict(scheme: Option<&str>, header: &str, rows: &str) -> Verdict {
    let rows: String = rows.split(' ').enumerate().map(|(node, row)| format!("n{node},{row}\n")).collect();
    let mut observed = Observed::from_text(&format!("node,{header}\n{rows}"), Default::default()).unwrap();
    choose(&mut observed, &[header.rsplit(',').next().unwrap().to_owned()]).unwrap();
    let scheme = scheme.map(|spec| spec.parse::<Scheme>().unwrap());
    let known = Known::new(&mut observed, scheme.as_ref().map_or(Setup::Nothing, Setup::Scheme)).unwrap();
    judge(&observed, &known, &[]).unwrap().remove(0)
}

#[track_caller]
fn assert_causes(scheme: Option<&str>, header: &str, cases: &[(&str, Option<Cause>)]) {
    for &(rows, cause) in cases {
        assert_eq!(verdict(scheme, header, rows).cause, cause, "{rows}");
    }
}

#[test]
fn amounts_may_be_a_tenth_from_their_share() {
    assert_causes(None, "bytes", &[("500 500", None), ("550 450", None), ("551 449", Some(Unexplained))]);
}

/// Of 10,000 keys on two nodes, a node's count has a deviation of 50. The 0.1% level is at 3.29 deviations.
#[test]
fn counts_are_held_to_chance_unless_the_scheme_s_shares_are_unknown() {
    assert_causes(None, "keys", &[("5160 4840", Some(Chance)), ("5169 4831", Some(Unexplained))]);
    let allocated = Some("cassandra:allocator=replication,rf=1");
    assert_causes(allocated, "keys", &[("5400 4600", None), ("5600 4400", Some(Unexplained))]);
}

/// With two data centres the level of each is 0.05%, which is at 3.48 deviations.
#[test]
fn the_level_allows_for_the_number_of_data_centres() {
    let cases = [("a,5169 a,4831 b,50 b,50", Some(Chance)), ("a,5180 a,4820 b,50 b,50", Some(Unexplained))];
    assert_causes(None, "dc,keys", &cases);
}

/// The first node has 50.5% of the slots, so they give it 50 keys over its fair 5,000.
#[test]
fn the_layout_is_the_cause_if_it_gives_half_of_the_excess() {
    let cases = [
        ("8274,5099 8110,4901", Some(Assignment)),
        ("8274,5101 8110,4899", Some(Chance)),
        ("8274,5300 8110,4700", Some(Unexplained)),
        ("8192,5000 8192,5000", Some(Chance)),
        ("8193,5001 8191,4999", Some(Assignment)),
    ];
    assert_causes(None, "slots,keys", &cases);
    let tolerated = verdict(None, "slots,bytes", "8274,5400 8110,4600");
    assert!(matches!(tolerated.reason, Reason::WithinTolerance) && tolerated.cause.is_none());
    assert_causes(None, "slots,bytes", &[("8274,5700 8110,4300", Some(Unexplained))]);
}

#[test]
fn keys_on_a_node_without_slots_are_unexplained() {
    let cases = [("8192,500 8192,500 0,0", Some(Assignment)), ("8192,500 8192,500 0,1", Some(Unexplained))];
    assert_causes(None, "slots,keys", &cases);
}

/// Rounding may move a share of 40% by 0.05/40 + 0.05/25 of itself, which is 1.3 million keys in a billion.
#[test]
fn printed_ownership_may_be_off_by_its_rounding_and_no_more() {
    for (first, other, fits) in [
        (401_200_000, 199_600_000, true),
        (398_800_000, 200_400_000, true),
        (401_500_000, 199_500_000, false),
        (398_500_000, 200_500_000, false),
    ] {
        let found = verdict(None, "owns,keys", &format!("40%,{first} 20%,{other} 20%,{other} 20%,{other}"));
        assert_eq!((found.fits_shares, found.cause), (fits, Some(Points)), "{first}");
    }
}

#[test]
fn seven_shards_on_three_nodes_leave_one_with_three() {
    let Reason::Dealt { least } = verdict(None, "shards", "5 1 1").reason else { panic!() };
    assert!((least - 3.0 / (7.0 / 3.0)).abs() < 1e-9, "{least}");
}

/// Two nodes with one point each cut the ring at a uniform place, so one has 80% or more in two rings of five.
#[test]
fn a_ring_is_as_uneven_as_often_as_its_law_says() {
    for (header, rows, how_often) in [("bytes", "800 200", 0.4), ("keys", "9500 500", 0.1)] {
        let Reason::Ring(fit) = verdict(Some("ring:vnodes=1"), header, rows).reason else { panic!("{rows}") };
        assert!((fit.how_often / how_often - 1.0).abs() < 0.35, "{rows}: {}", fit.how_often);
    }
}

/// With one point on each of n nodes, some share is under a small x in about n(n - 1)x of the rings.
/// That is one in 1,000 for the first four tables, and one in a million for the last.
#[test]
fn a_rare_ring_is_still_a_ring() {
    let ring = Some("ring:vnodes=1");
    for rows in ["2000 1", "3000 3000 1", "4000 4000 4000 1", "5000 5000 5000 5000 1"] {
        assert_causes(ring, "bytes", &[(rows, Some(Points))]);
    }
    assert_causes(ring, "bytes", &[("2000000 1", Some(Unexplained))]);
}

/// At 10,000 points a node, shares are within about 1% of each other.
#[test]
fn a_fine_ring_explains_little() {
    let ring = Some("ring:vnodes=10000");
    assert_causes(ring, "keys", &[("60 40", Some(Chance)), ("540000 460000", Some(Unexplained))]);
    assert_causes(ring, "keys", &[("10020 9980", Some(Points)), ("10019 9980", Some(Chance))]);
    assert!(matches!(verdict(ring, "bytes", "501 499").reason, Reason::Ring(_)));
    assert!(matches!(verdict(ring, "bytes", "540 460").reason, Reason::WithinTolerance));
    assert_causes(ring, "bytes", &[("540 460", None), ("560 440", Some(Unexplained))]);
}

/// At 100 points a node, a share has a deviation of a tenth. Each table is beyond the rings in only one way.
#[test]
fn a_ring_fails_by_its_fullest_node_its_emptiest_or_its_whole_spread() {
    let among_even = |load: u32| format!("{load}{}", " 100".repeat(39));
    let (full, empty, split) = (among_even(165), among_even(50), ["120 80"; 20].join(" "));
    let unexplained = [&full, &empty, &split].map(|rows| (rows.as_str(), Some(Unexplained)));
    assert_causes(Some("ring:vnodes=100"), "bytes", &unexplained);
    let (full, empty, split) = (among_even(130), among_even(75), ["111 89"; 20].join(" "));
    let usual = [&full, &empty, &split].map(|rows| (rows.as_str(), Some(Points)));
    assert_causes(Some("ring:vnodes=100"), "bytes", &usual);
}

/// With three copies in three racks, each rack has all the data, so a node alone in its rack has twice what the others have.
#[test]
fn the_count_of_copies_is_found_among_unequal_racks() {
    let cases = [
        ("a,64,200 b,64,100 b,64,100 c,64,100 c,64,100", Some(Assignment)),
        ("a,64,104 b,64,96 b,64,100 c,64,100 c,64,100", Some(Points)),
        ("a,64,400 b,64,100 b,64,100 c,64,100 c,64,100", Some(Unexplained)),
    ];
    assert_causes(None, "rack,tokens,bytes", &cases);
    assert_causes(None, "tokens,bytes", &[("200000,640 100000,360", Some(Assignment))]);
}

#[test]
fn bytes_take_the_cause_of_the_count_if_the_items_are_alike() {
    let cases = [
        ("60,630 40,370", Some(Chance)),
        ("53,540 47,460", Some(Chance)),
        // The items of some node are over a tenth larger or smaller than the others.
        ("60,690 40,310", Some(Unexplained)),
        ("40,400 30,360 30,240", Some(Unexplained)),
        // The sizes hold more of the excess than the count does.
        ("51,540 49,460", None),
        // Bytes that are near enough to even do not take on a count's fault.
        ("5300,530 4700,470", None),
        ("60,600 40,400 0,0", Some(Unexplained)),
    ];
    assert_causes(None, "keys,bytes", &cases);
    let cases = [("8,800 4,500 4,300", Some(Assignment)), ("8,950 4,325 4,325", Some(Unexplained))];
    assert_causes(None, "shards,bytes", &cases);
}
