//! The console and the JSON API, over the same use cases as the command line.
//!
//! A request goes this way:
//!
//! 1. `server` accepts the connection.
//! 2. `routes` finds the handler, and the role that it takes.
//! 3. `gate` finds out who asks, checks that they may, and reads the `form`.
//! 4. The handler, in `pages` or `api`, gets all that as a `Visit`, and runs a use case.
//! 5. `frame` puts a page's content under the navigation. Or the answer is a `Problem`.
//!
//! Only the login form, `monitoring` and `assets` do without the gate.

mod api;
mod assets;
mod attempts;
mod bodies;
mod caller;
mod connections;
mod form;
mod frame;
mod gate;
mod headers;
mod links;
mod login_page;
mod logins;
mod monitoring;
mod navigation;
mod pages;
mod parts;
mod problem;
mod route;
mod routes;
mod server;
mod state;
mod uploads;
mod visit;

pub use route::{Access, Route};
pub use routes::route_table;
pub use server::Console;
