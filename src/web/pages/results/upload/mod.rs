//! Uploading sheets and QA reports. The files are held while their `choices` are made, are read
//! anew with each (`reading`), and are imported only as their `preview` showed.

mod actions;
mod choices;
mod columns;
mod preview;
mod reading;
mod review;
mod start;

use crate::store::format::Role::Physicist;
use crate::web::route::{Route, action, page};

pub fn routes() -> Vec<Route> {
    vec![
        page("/upload", Physicist, start::page),
        action("/upload", Physicist, actions::begin).with_room_for_a_file(),
        page("/upload/{id}", Physicist, review::page),
        action("/upload/{id}", Physicist, actions::go_on).with_room_for_a_file(),
    ]
}
