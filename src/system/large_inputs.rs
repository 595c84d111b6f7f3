//! Large inputs are worked on one at a time, so that memory holds only one of them in full. A small
//! input never waits.
//!
//! Take a turn only for work that waits for no peer and no share. Never ask for one while a change
//! of the store is open, since whoever has the turn may be waiting for the store.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::heap::Thrift;

/// Real plans and logs stay under this.
pub const LARGE_BYTES: usize = 10 << 20;

/// There is one for the process, as there is one memory.
static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// It ends when it is dropped.
#[must_use]
pub struct Turn(Option<(MutexGuard<'static, ()>, Thrift)>);

/// For work that may swell from any size, as reading a packed workbook does. A thread that has the
/// turn already goes on at once.
pub fn take_turn() -> Turn {
    if HAS_TURN.replace(true) {
        return Turn(None);
    }
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Turn(Some((turn, Thrift::begin())))
}

/// Waits only if an input of this size is large.
pub fn take_turn_for(bytes: usize) -> Turn {
    if bytes > LARGE_BYTES {
        take_turn()
    } else {
        Turn(None)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if self.0.is_some() {
            HAS_TURN.set(false);
        }
    }
}
