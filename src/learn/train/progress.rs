//! How a long training tells its caller that it is getting on.

/// Called as each fit ends, for a progress bar.
pub type Tick<'a> = &'a (dyn Fn() + Sync);
