//! The program's heap, which is mimalloc's.
//!
//! glibc's does not use the room of a freed buffer again if that was aligned, so each password hash
//! and each PDF can make it grow by megabytes. It is also slower, the more records have been read.

use std::ffi::c_long;
use std::sync::{Mutex, PoisonError};

use mimalloc::{MiMalloc, sys};

#[global_allocator]
static HEAP: MiMalloc = MiMalloc;

/// Smaller buffers are kept for some seconds after they are freed, which takes a fifth off a
/// plan's way to its report. It is above a report's image, which is made again and again.
const LARGE_BUFFER_KIB: c_long = 12 << 10;
const ANY_BUFFER_KIB: c_long = 1;

/// How many [`Thrift`]s there are.
static THRIFTY: Mutex<usize> = Mutex::new(0);

pub fn set_up() {
    return_at_once_from(LARGE_BUFFER_KIB);
    // Otherwise a thread takes back each page in which it frees something, and no other can use the
    // room. sled's pages are freed by any thread, so a large store would take twice the memory.
    set_option(sys::mi_option_page_max_reclaim, 0);
}

/// While there is one, all freed memory goes back to the system at once. It is for work on large or
/// many inputs, whose buffers would add up.
#[must_use]
pub struct Thrift(());

impl Thrift {
    pub fn begin() -> Self {
        let mut count = THRIFTY.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        return_at_once_from(ANY_BUFFER_KIB);
        // SAFETY: it takes a flag, and touches only memory that is free.
        unsafe { sys::mi_collect(true) }
        Self(())
    }
}

impl Drop for Thrift {
    fn drop(&mut self) {
        let mut count = THRIFTY.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            return_at_once_from(LARGE_BUFFER_KIB);
        }
    }
}

fn return_at_once_from(size_kib: c_long) {
    set_option(sys::mi_option_arena_purge_immediate_size, size_kib);
}

fn set_option(option: sys::mi_option_t, value: c_long) {
    // SAFETY: it takes two integers, and stores one of them atomically.
    unsafe { sys::mi_option_set_default(option, value) }
}
