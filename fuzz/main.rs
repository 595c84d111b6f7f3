//! libFuzzer's entry point; see fuzz/run.

#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8]) -> bool> =
    LazyLock::new(|| targets::named(&std::env::var("PSQA_FUZZ_TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
