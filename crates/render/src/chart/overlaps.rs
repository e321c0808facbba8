//! Keeps lines visible where they lie on each other: there they take turns, in stripes, without being moved.

use super::Style;
use super::canvas::Position;

/// Lines and markers within these distances hide each other.
const LINE_REACH: f64 = 1.3;
const MARKER_REACH: f64 = 2.5;
const STRIPE_WIDTH: f64 = 11.0;
pub(super) const MARKER_RADIUS: f64 = 3.0;
/// Up to this many markers on one spot are drawn inside each other. More take turns along the line.
const MOST_NESTED: usize = 3;
const NESTING_STEP: f64 = 1.5;

/// A line is a measured curve on the page.
pub(super) struct Line {
    pub style: Style,
    pub corners: Vec<Position>,
    pub markers: Vec<Position>,
}

pub(super) struct Stripe {
    pub style: Style,
    pub corners: Vec<Position>,
}

pub(super) struct Marker {
    pub style: Style,
    pub position: Position,
    pub radius: f64,
}

impl Line {
    pub fn y_at(&self, x: f64) -> Option<f64> {
        self.corners.windows(2).find_map(|ends| {
            let part = (x - ends[0].0) / (ends[1].0 - ends[0].0);
            (0.0..=1.0).contains(&part).then(|| ends[0].1 + part * (ends[1].1 - ends[0].1))
        })
    }

    /// Returns its corners from `left` to `right`, if it runs all the way.
    fn between(&self, left: f64, right: f64) -> Option<Vec<Position>> {
        let mut corners = vec![(left, self.y_at(left)?)];
        corners.extend(self.corners.iter().filter(|(x, _)| left < *x && *x < right));
        corners.push((right, self.y_at(right)?));
        Some(corners)
    }

    fn turns_back(&self) -> bool {
        !self.corners.is_sorted_by(|a, b| a.0 <= b.0) && !self.corners.is_sorted_by(|a, b| a.0 >= b.0)
    }
}

/// Returns the pieces to draw again, once all the lines are drawn in order.
pub(super) fn stripes(lines: &[Line], left: f64, width: f64) -> Vec<Stripe> {
    let lines: Vec<_> = lines.iter().filter(|line| !line.turns_back()).collect();
    let mut stripes = Vec::new();
    for number in 0..(width / STRIPE_WIDTH) as usize {
        let start = left + number as f64 * STRIPE_WIDTH;
        let mut pieces = Vec::new();
        for line in &lines {
            let Some(mut corners) = line.between(start, start + STRIPE_WIDTH) else { continue };
            corners.sort_by(|a, b| a.0.total_cmp(&b.0));
            pieces.push(Stripe { style: line.style.solid(), corners });
        }
        for mut group in groups(pieces, lie_together) {
            let turn = number % group.len();
            // The last line of a group is on top already.
            if turn + 1 < group.len() {
                stripes.push(group.swap_remove(turn));
            }
        }
    }
    stripes
}

fn lie_together(a: &Stripe, b: &Stripe) -> bool {
    let ends = |stripe: &Stripe| [stripe.corners[0].1, stripe.corners[stripe.corners.len() - 1].1];
    ends(a).into_iter().zip(ends(b)).all(|(a, b)| (a - b).abs() < LINE_REACH)
}

/// Returns the markers to draw, in order.
pub(super) fn markers(lines: &[Line]) -> Vec<Marker> {
    let mut wanted = Vec::new();
    for line in lines {
        wanted.extend(line.markers.iter().map(|&position| (line, position)));
    }
    let is_near =
        |(_, a): &(&Line, Position), (_, b): &(&Line, Position)| (a.0 - b.0).hypot(a.1 - b.1) < MARKER_REACH;
    let (mut markers, mut turn) = (Vec::new(), 0);
    for mut group in groups(wanted, is_near) {
        group.dedup_by(|(a, _), (b, _)| std::ptr::eq(*a, *b));
        // A line of one point has nothing but its marker.
        if group.len() > MOST_NESTED && group.iter().all(|(line, _)| line.corners.len() > 1) {
            group = vec![group[turn % group.len()]];
            turn += 1;
        }
        for (index, &(line, position)) in group.iter().enumerate() {
            let radius = MARKER_RADIUS + NESTING_STEP * (group.len() - 1 - index) as f64;
            markers.push(Marker { style: line.style, position, radius });
        }
    }
    markers
}

/// Puts each item with the first group whose first item it is near.
fn groups<T>(items: Vec<T>, is_near: impl Fn(&T, &T) -> bool) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| is_near(&group[0], &item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

#[test]
fn every_line_that_is_hidden_gets_stripes_and_no_other_does() {
    let level = |(number, y): (usize, f64)| Line {
        style: Style::numbered(number),
        corners: vec![(0.0, y), (330.0, y)],
        markers: Vec::new(),
    };
    let lines: Vec<_> = [50.0, 50.0, 50.5, 90.0].into_iter().enumerate().map(level).collect();
    let stripes = stripes(&lines, 0.0, 330.0);
    let count =
        |line: &Line| stripes.iter().filter(|stripe| stripe.style.colour == line.style.colour).count();
    assert_eq!(lines.iter().map(count).collect::<Vec<_>>(), [10, 10, 0, 0]);
}
