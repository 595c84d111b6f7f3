//! Bounds the memory of the objects that are coming in. One that outgrows a size needs one of a few
//! slots, and its sender waits until there is one. So a small plan never waits, and one of real
//! size never waits for a single giant.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::system::large_inputs::LARGE_BYTES;

/// A size in bytes, and how many objects may be over it at once.
const SIZES: [(usize, usize); 2] = [(2 << 20, 4), (LARGE_BYTES, 1)];

pub struct Room([Semaphore; SIZES.len()]);

/// What one object has taken, from the smallest size up. Dropping it gives that back.
#[derive(Default)]
pub struct Slots<'a>(Vec<SemaphorePermit<'a>>);

impl Room {
    pub fn new() -> Self {
        Self(SIZES.map(|(_, at_once)| Semaphore::new(at_once)))
    }

    /// Waits until an object that has these `slots` may go on growing from `bytes`.
    pub async fn make<'a>(&'a self, slots: &mut Slots<'a>, bytes: usize) {
        while let Some(&(size, _)) = SIZES.get(slots.0.len())
            && bytes > size
            && let Ok(slot) = self.0[slots.0.len()].acquire().await
        {
            slots.0.push(slot);
        }
    }
}
