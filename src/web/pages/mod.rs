//! One file or folder for each part of the console, with its pages, the actions of their forms, and
//! their routes.

pub mod account;
pub mod admin;
pub mod alerts;
pub mod first_admin;
pub mod jobs;
pub mod logs;
pub mod models;
pub mod period;
pub mod plan;
pub mod results;
pub mod settings;
pub mod worklist;

use super::route::Route;

pub fn routes() -> Vec<Route> {
    let of_each_part = [
        account::routes(),
        admin::routes(),
        alerts::routes(),
        first_admin::routes(),
        jobs::routes(),
        logs::routes(),
        models::routes(),
        period::routes(),
        plan::routes(),
        results::routes(),
        settings::routes(),
        worklist::routes(),
    ];
    of_each_part.into_iter().flatten().collect()
}
