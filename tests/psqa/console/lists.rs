//! The worklist, the accounts, the audit log and the admin's status page.

mod accounts;
mod audit;
mod erasure;
mod search;
mod status;
mod views;
pub mod visiting;
