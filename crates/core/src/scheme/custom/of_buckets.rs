//! The algorithm of a registered set of buckets.

use std::sync::Arc;

use super::setup::{Settings, Setup};
use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::KeyHash;
use crate::placement::Placement;
use crate::scheme::numbering::Numbering;
use crate::scheme::renumbering::Renumbering;
use crate::scheme::{
    Algorithm, Buckets, ChangeFacts, Facts, History, Properties, Size, Tuning, check_equal_weights,
};

type Empty<B> = dyn Fn(&Setup) -> Result<B> + Send + Sync;

/// Nothing is known of its shares or of what it moves, so its rows have no theory.
pub(super) struct BucketScheme<B> {
    pub settings: Settings,
    pub empty: Arc<Empty<B>>,
    pub renumbering: Option<Renumbering>,
}

impl<B> BucketScheme<B> {
    fn empty_set(&self, cluster: &Cluster) -> Result<B> {
        (self.empty)(&Setup::new(&self.settings, cluster, None))
    }
}

impl<B: Buckets> Algorithm for BucketScheme<B> {
    fn key_hash(&self) -> KeyHash {
        self.settings.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            history: History::Registered,
            tuning: Tuning::TEXTBOOK,
            advice_for_unowned_keys: Some(if B::CAN_ONLY_LOSE_LAST {
                "`bucket` must return a live bucket"
            } else {
                "`bucket` must return a live bucket. If only the last one can go, set `CAN_ONLY_LOSE_LAST`"
            }),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        self.empty_set(cluster)?;
        check_equal_weights(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        Ok(Numbering::new(self.empty_set(cluster)?, self.renumbering, cluster)?
            .into_placement(self.key_hash()))
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        if Renumbering::starts_afresh(self.renumbering, transition) {
            return self.place(&transition.after);
        }
        Ok(Numbering::<B>::after(before, self.renumbering, transition)?.into_placement(self.key_hash()))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let bytes = self.empty_set(cluster).map_or(0, |buckets| buckets.bytes());
        Facts { size: Size::Lookup(bytes as u64), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let caveat = self.renumbering.and_then(|renumbering| renumbering.caveat(transition));
        Ok(ChangeFacts { movement_law: None, caveat })
    }
}
