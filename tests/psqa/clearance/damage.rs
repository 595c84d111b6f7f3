//! A record that sled has dropped must not lead to an all-clear.

use chrono::TimeDelta;
use psqa::app::{OpError, plans};
use psqa::formats::dicom::file::Envelope;
use psqa::store::StoreError;
use psqa::system::clock;

use super::copy;
use crate::support::clinic::{Clinic, TRAINED, file, is, outcome};
use crate::support::{codes, eventually};

#[test]
fn the_copy_of_a_plan_whose_failure_is_lost_is_at_no_time_cleared() {
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(1),
        ..Clinic::trained("")
    };
    clinic.go_live(TRAINED.models[0]);
    let failed = clinic.send_plain_plan();
    clinic.enter_rate(&failed, "", 85.0);
    let copied = copy(&failed, 1, |_| {});
    let results = format!("measurements/{}/", clinic.assess(&failed).id);

    let clinic = clinic.restart_after(|install| {
        let index = eventually("the index", || sled::open(install.path("data/index")).ok());
        for key in index.scan_prefix(&results).keys() {
            index.remove(key.unwrap()).unwrap();
        }
        index.flush().unwrap();
    });
    // So only the checksum stands in its way.
    is(outcome(&clinic.assess(&copied)), "low_risk", &[]);

    let Clinic {
        app, install, now, ..
    } = clinic;
    plans::receive(&app, &Envelope::open(&file(&copied)).unwrap(), "TPS", now).unwrap();
    assert!(matches!(
        plans::assess_next(&app, now),
        Err(OpError::Store(StoreError::RecordsInDoubt))
    ));
    drop(app);

    let _node = install.serve();
    let plan = install.settled().pop().unwrap();
    assert!(codes(&plan).contains(&"model_suspended"), "{plan}");
    assert!(!install.read("node.log").contains("low_risk"));
}
