//! Leaving the disk to reception. An import waits for the same disk, and no priority of a thread
//! mends that.

use std::thread;
use std::time::Duration;

/// After storing a batch, an import rests for this many times as long.
const REST_PER_WORK: u32 = 2;

pub(super) fn rest_after(storing: Duration) {
    thread::sleep(REST_PER_WORK * storing);
}
