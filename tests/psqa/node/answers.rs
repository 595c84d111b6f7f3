//! A crash undoes nothing that a command or a page has shown.
//!
//! The servers run without the node's other tasks here, since any of those might sync.

use std::sync::Arc;

use psqa::app::plans::{assess_next, receive};
use psqa::app::{App, control};
use psqa::domain::clinic::Purpose;
use psqa::formats::dicom::file::Envelope;
use psqa::store;
use psqa::store::format::{DELIVERIES, DeliveryState};
use psqa::system::clock;
use psqa::system::settings::Settings;
use psqa::system::stop::Stop;
use psqa::web::Console;
use tokio::runtime::Runtime;

use crate::support::clinic::copy_store;
use crate::support::peers::{destination, free_port};
use crate::support::web::Http;
use crate::support::{Install, example};

/// With one plan, whose report is pending.
fn open(install: &Install) -> Arc<App> {
    let settings = Settings::load(&install.path("psqa.toml")).unwrap();
    let app = control::take_store(&settings).unwrap();
    let file = example("simple", |_, _| {});
    receive(&app, &Envelope::open(&file).unwrap(), "TPS", clock::now()).unwrap();
    assert!(assess_next(&app, clock::now()).unwrap());
    Arc::new(app)
}

fn deliver_unsynced(app: &App) {
    let mut delivery = app.store.all(DELIVERIES).unwrap().remove(0);
    delivery.state = DeliveryState::Delivered;
    let mut change = app.store.change();
    change.put(DELIVERIES, delivery.key(), &delivery).unwrap();
    change.commit_unsynced().unwrap();
}

/// A copy of the files is what a kill would leave.
fn state_after_a_kill(install: &Install) -> DeliveryState {
    let copy = tempfile::tempdir_in(install.folder()).unwrap();
    copy_store(&install.path("data"), copy.path());
    let store = store::open(copy.path(), Purpose::Clinic).unwrap();
    store.all(DELIVERIES).unwrap()[0].state
}

#[test]
fn what_a_command_is_told_is_on_disk() {
    let install = Install::new(&destination("pacs", free_port()));
    let app = open(&install);
    let _server = control::Server::start(app.clone()).unwrap();
    deliver_unsynced(&app);

    let plans = install.list("plans list");
    assert_eq!(plans[0]["deliveries"][0]["state"], "delivered");
    assert_eq!(state_after_a_kill(&install), DeliveryState::Delivered);
}

#[test]
fn what_a_page_shows_is_on_disk() {
    let pacs = destination("pacs", free_port());
    let install = Install::new(&format!("{pacs}[web]\nlisten = '127.0.0.1:0'\n"));
    let password = install.run("users add viewer --role viewer").ok();
    let app = open(&install);

    let runtime = Runtime::new().unwrap();
    let web = app.settings().web.clone().unwrap();
    let console = runtime.block_on(Console::bind(&web)).unwrap();
    let mut viewer = Http::new(&console.url(), None);
    let (_running, stop) = Stop::new();
    runtime.spawn(console.serve(app.clone(), stop));
    viewer.log_in("viewer", password.trim());
    deliver_unsynced(&app);

    assert_eq!(viewer.get("/").status, 200);
    assert_eq!(state_after_a_kill(&install), DeliveryState::Delivered);
}
