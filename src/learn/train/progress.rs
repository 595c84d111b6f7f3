//! How a long training tells its caller that it is getting on, and how the caller stops it.

/// Called as each fit ends, for a progress bar. If it gives an error, training ends as soon as the
/// fits that are running on other threads have ended.
pub type Tick<'a> = &'a (dyn Fn() -> Result<(), Cancelled> + Sync);

/// What a [`Tick`] gives to stop the training.
#[derive(Debug, thiserror::Error)]
#[error("it was cancelled")]
pub struct Cancelled;
