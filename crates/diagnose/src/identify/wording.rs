//! The answer of `identify`, in sentences.

use shardlab_core::text::{and_list, counted, excerpt, grouped, percent};

use super::{Candidate, Identification, SIGNIFICANCE};

/// `equally_good` is how many distinct rules agree on as many keys as the first.
pub(super) fn verdict(found: &Identification, equally_good: usize) -> String {
    let tried = counted(found.rules_tried, "rule");
    let keys = counted(found.keys as u64, "key");
    let Some(first) = found.candidates.first() else {
        return format!(
            "No rule fits. Of the {tried} that were tried, none agrees with the {keys} better than chance would. \
             Check that the keys and the nodes' names are written as the client hashes them, with any prefix. If you know the \
             text of a ring's labels, give it as in --scheme 'ring:label={{node}}-vnode-{{i}}'."
        );
    };
    let name = first.name();
    let chance = first.chance();
    let on_keys = match (first.agreed == found.keys, found.keys) {
        (true, 1) => "the one key".to_owned(),
        (true, _) => format!("all {keys}"),
        (false, _) => format!("{} of the {keys}", grouped(first.agreed as u64)),
    };
    if first.p_value >= SIGNIFICANCE {
        return format!(
            "These keys cannot settle it. {name} agrees on {on_keys}, but among {tried} one could do so by chance. \
             Give about 50 keys that are on different nodes and share no hash tag."
        );
    }
    if !found.matched {
        return format!(
            "No rule fits. The nearest, {name}, agrees on only {} of the keys. That is more than chance, so the real \
             rule probably has its hash; check the names, the weights and the order of the nodes.",
            percent(first.agreement)
        );
    }
    let mut verdict = format!(
        "{name} agrees on {on_keys}. The chance that any of {tried} would do so by luck is {chance}."
    );
    if first.agreed < found.keys {
        let others: Vec<_> = found.disagreeing_keys.iter().map(|key| format!("`{}`", excerpt(key))).collect();
        let such_as = if others.len() < found.keys - first.agreed { "such as" } else { "for" };
        verdict += &format!(
            " The other rows, {such_as} {}, are stale or wrong, or else the real rule differs a little.",
            and_list(&others)
        );
    }
    match equally_good - 1 {
        0 => verdict,
        1 => format!("{verdict} One less usual rule fits as well."),
        others => format!("{verdict} {others} less usual rules fit as well."),
    }
}

impl Candidate {
    fn name(&self) -> String {
        match &self.with {
            Some(difference) => format!("`{}` with {difference}", self.scheme),
            None => format!("`{}`", self.scheme),
        }
    }

    /// Returns the p-value as a reader would say it.
    pub fn chance(&self) -> String {
        match self.p_value {
            ..1e-9 => "under 1 in a billion".to_owned(),
            ..0.5 => format!("1 in {}", grouped(self.p_value.recip() as u64)),
            _ => "high".to_owned(),
        }
    }
}
