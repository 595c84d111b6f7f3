//! How a request reaches the store. sled admits only one process, so a command sends its request to
//! the node over an owner-only socket in the data directory. If no node runs, it opens the store
//! itself.

mod client;
mod requests;
mod server;
mod wire;

pub use client::{Client, ControlError, call, check_no_node_runs, take_store};
pub use requests::Request;
pub use server::Server;
