//! The program's heap, which is mimalloc's.
//!
//! glibc's does not use the room of a freed buffer again if that was aligned, so each password hash
//! and each PDF can make it grow by megabytes. It is also slower, the more records have been read.

use mimalloc::{MiMalloc, sys};

#[global_allocator]
static HEAP: MiMalloc = MiMalloc;

/// Above a report's image, which is made again and again.
const LARGE_BUFFER_KIB: std::ffi::c_long = 12 << 10;

/// Otherwise a freed buffer of up to 32 MiB is kept for some seconds, and large inputs that follow
/// each other would add up.
pub fn return_large_buffers_at_once() {
    let option = sys::mi_option_arena_purge_immediate_size;
    // SAFETY: it takes two integers, and only sets an option.
    unsafe { sys::mi_option_set_default(option, LARGE_BUFFER_KIB) }
}

/// Hands the free pages back to the system.
pub fn return_free_memory() {
    // SAFETY: it takes a flag, and touches only memory that is free.
    unsafe { sys::mi_collect(true) }
}
