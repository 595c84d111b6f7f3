//! The models' pages.
//!
//! | File | Its part |
//! |---|---|
//! | `overview` | how each machine stands, and all models |
//! | `model`, `on_machine` | one model, and how it does on each machine |
//! | `check`, `evidence`, `judging` | going live, the monthly check and revalidation |
//! | `stopping`, `event` | shadow and suspension; an upgrade or repair |
//! | `files` | reports to sign, and a model's own file |
//! | `state`, `next_step`, `charts`, `doubts`, `due`, `paths` | what these share |

mod charts;
mod check;
mod doubts;
mod due;
mod event;
mod evidence;
mod files;
mod judging;
mod model;
mod next_step;
mod on_machine;
mod overview;
pub(super) mod paths;
mod state;
mod stopping;

pub(super) use next_step::{commission_button, next_step};
pub(super) use stopping::shadow_button;

use crate::qa::clearance::CheckKind::{EndToEnd, Monthly, Revalidation};
use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};

pub fn routes() -> Vec<Route> {
    vec![
        page("/models", Viewer, overview::page),
        page("/models/{id}", Viewer, model::page),
        page("/models/{id}/commissioning", Viewer, files::commissioning),
        page(
            "/models/{id}/commissioning.pdf",
            Viewer,
            files::commissioning_pdf,
        ),
        page("/models/{id}/check", Viewer, files::check),
        page("/models/{id}/check.pdf", Viewer, files::check_pdf),
        page("/models/{id}/go-live", Viewer, |visit| {
            check::page(visit, EndToEnd)
        }),
        page("/models/{id}/monthly", Viewer, |visit| {
            check::page(visit, Monthly)
        }),
        page("/models/{id}/revalidate", Viewer, |visit| {
            check::page(visit, Revalidation)
        }),
        action("/models/{id}/go-live", Physicist, |visit| {
            judging::judge(visit, EndToEnd)
        }),
        action("/models/{id}/monthly", Physicist, |visit| {
            judging::judge(visit, Monthly)
        }),
        action("/models/{id}/revalidate", Physicist, |visit| {
            judging::judge(visit, Revalidation)
        }),
        action("/models/{id}/shadow", Physicist, stopping::put_in_shadow),
        action("/models/{id}/suspend", Physicist, stopping::suspend),
        page("/models/{id}/file", Physicist, files::export),
        action("/models/import", Physicist, files::import).with_room_for(files::MAX_UPLOAD_BYTES),
        page("/qa/event", Physicist, event::page),
        action("/qa/event", Physicist, event::record),
        action("/qa/daily", Physicist, overview::daily_check),
    ]
}
