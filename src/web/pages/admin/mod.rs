//! Running the node: its state and its queues, the accounts, the audit log and erasure.

mod accounts;
mod audit;
mod backup;
mod deliveries;
mod erasure;
mod frame;
mod queues;
mod status;

use crate::store::format::Role::Admin;
use crate::web::route::{Route, action, page, refresh};
pub use audit::query as audit_query;

pub fn routes() -> Vec<Route> {
    vec![
        page(frame::STATUS, Admin, status::page),
        refresh(status::REFRESH, Admin, status::refresh),
        action(deliveries::RESEND, Admin, deliveries::resend),
        action(deliveries::MOVE, Admin, deliveries::move_queue),
        action(deliveries::DROP, Admin, deliveries::drop_queue),
        action(backup::PATH, Admin, backup::download),
        page(frame::ACCOUNTS, Admin, accounts::page),
        action(frame::ACCOUNTS, Admin, accounts::add),
        action(accounts::ROLE, Admin, accounts::change_role),
        action(accounts::CHANGE, Admin, accounts::change),
        page(frame::AUDIT, Admin, audit::page),
        page(frame::ERASURE, Admin, erasure::page),
        action(frame::ERASURE, Admin, erasure::erase),
    ]
}
