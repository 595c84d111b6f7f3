//! The program's heap, which is mimalloc's.
//!
//! glibc's does not use the room of a freed buffer again if that was aligned, so each password hash
//! and each PDF can make it grow by megabytes. It is also slower, the more records have been read.
//!
//! mimalloc keeps freed memory for some seconds, which takes a quarter off a plan's way to its
//! report. Work on large inputs gains little by that, and what it has freed would add up.

use std::ffi::c_long;

use mimalloc::{MiMalloc, sys};

#[global_allocator]
static HEAP: MiMalloc = MiMalloc;

/// Above a report's image, which is made again and again.
const LARGE_BUFFER_KIB: c_long = 12 << 10;

/// Which freed memory goes back to the system at once.
#[derive(Clone, Copy)]
pub enum Returned {
    LargeBuffers,
    Everything,
}

/// Call it before a second thread starts.
pub fn return_at_once(returned: Returned) {
    let (option, value) = match returned {
        Returned::LargeBuffers => (sys::mi_option_arena_purge_immediate_size, LARGE_BUFFER_KIB),
        Returned::Everything => (sys::mi_option_purge_delay, 0),
    };
    // SAFETY: it takes two integers, and only sets an option.
    unsafe { sys::mi_option_set_default(option, value) }
}

/// Hands the free pages back to the system. The node calls it after each large input.
pub fn return_free_memory() {
    // SAFETY: it takes a flag, and touches only memory that is free.
    unsafe { sys::mi_collect(true) }
}
