//! The period's report: gathering each machine's plans, results and decisions between two days.

mod happenings;
mod measured;
mod received;
mod request;

pub use request::ReportPeriod;
