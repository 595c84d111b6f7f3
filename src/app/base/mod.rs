//! What every use case has to hand: the open installation, the form of a request, and the values
//! that it answers with.

mod audit;
mod error;
mod loaded_models;
mod lookup;
mod news;
mod op;
mod recent;
pub mod refusals;
mod spelling;
mod state;
mod unheld;

pub use audit::{NODE, audit, audit_of, by_node, sign, sign_with_reason};
pub use error::{Missing, Noun, OpError, Refusal, Result, StruckOut, failed};
pub use loaded_models::LoadedModels;
pub use lookup::{Named, by_prefix, find_model, find_plan, named_by, only_one, plan_record};
pub use news::{CheckedMachine, News};
pub use op::{Blob, IfNoStore, Op};
pub use recent::{Recent, RefusedSender, UnstoredAlert};
pub use spelling::differs_as_typed;
pub use state::{App, FileContent};
pub use unheld::UnheldCopy;
