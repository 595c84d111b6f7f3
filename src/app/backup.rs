//! What backing up and verifying need from the open store. The files are read by the command itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::backup::Snapshot;

#[derive(Serialize, Deserialize)]
pub struct TakeSnapshot;

impl Op for TakeSnapshot {
    type Reply = Snapshot;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        Ok(ops.store.snapshot()?)
    }
}

#[derive(Serialize, Deserialize)]
pub struct NeededObjects;

impl Op for NeededObjects {
    /// And any damage to the records that name them.
    type Reply = (BTreeMap<Digest, String>, Option<String>);

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        Ok((ops.store.needed_objects()?, ops.store.damage_to_records()?))
    }
}
