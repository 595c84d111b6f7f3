//! The checklist, and the way through training and commissioning to a model in shadow.

use serde_json::json;

use super::{Page, console_of, upload};
use crate::console::{Console, WEB};
use crate::support::Install;
use crate::support::clinic::{Clinic, SECOND_MACHINE, TRAINED};

#[test]
fn the_checklist_of_an_empty_installation_starts_at_the_sender() {
    let install = Install::empty();
    install.write("psqa.toml", format!("data_dir = 'data'\n[node]\n{WEB}"));
    let console = Console::start(install);
    let physicist = console.as_role("physicist");
    Page::open(&physicist, "/setup")
        .says("Next: let in a sender")
        .says("0 of 8 steps")
        .says("This is for an admin.");
    Page::open(&physicist, "/models").says("No model is live");
    Page::open(&physicist, "/jobs/train").says("There is nothing to train on yet");
    Page::open(&physicist, "/jobs/commission").says("There is no model yet");
    Page::open(&physicist, "/jobs/fetch").says("No archive is set up");
    upload(&physicist, "/models/import", &[("a.model", b"other")])
        .says("Not done: cannot use the model file");
    assert_eq!(physicist.get("/jobs/abc").status, 404);
}

#[test]
fn a_physicist_trains_commissions_and_starts_the_shadow() {
    let console = console_of(Clinic::trained(SECOND_MACHINE));
    let physicist = console.as_role("physicist");
    let checklist = Page::open(&physicist, "/setup");
    checklist
        .says("4 of 8 steps")
        .says("400 plans, of which 400 are measured, with 1200 results");

    let form = Page::open(&physicist, "/jobs/train");
    assert!(form.html.contains(r#"value="TrueBeam1" checked"#));
    let ridge = [("machine", "TrueBeam1"), ("kind", "ridge"), ("seed", " 7 ")];
    let with = |more: (&str, &str)| form.send("Train the model", &[&ridge[..], &[more]].concat());
    let refused = with(("sensitivity", "950"));
    refused.says("must be a percentage from 50 to 100");
    assert!(
        refused.html.contains(r#"value="950""#) && refused.html.contains(r#""ridge" selected"#)
    );
    with(("limit 3%/2mm", "85")).says("must not be below its action limit of 90");
    with(("device", "Other"))
        .at_its_end()
        .says("Failed")
        .says("Too little data");

    let trained = with(("sensitivity", "96,5 %")).at_its_end();
    trained.says("is trained on 320 plans, and the 80 newest are held out");
    let models = console.install.list("models list");
    let id = models[2]["id"].as_str().unwrap();
    let recipe = &console.install.json(&format!("models show {id}"))["card"]["recipe"];
    assert_eq!(
        json!([recipe["kind"], recipe["seed"], recipe["sensitivity"]]),
        json!(["ridge", 7, 0.965])
    );

    let commissioned = trained.send("Commission the model", &[]).at_its_end();
    commissioned.says("Passes commissioning");
    checklist.again().says("5 of 8 steps");
    assert!(
        physicist
            .get(&format!("/models/{id}/commissioning.pdf"))
            .body
            .starts_with("%PDF")
    );
    trained
        .send("Commission the model", &[])
        .says("Commission this model again?");

    let question = commissioned.send("Run in shadow", &[]);
    assert_eq!(
        console.install.list("models list")[2]["state"],
        "commissioned"
    );
    question.confirm().says("In shadow on TrueBeam1");
    checklist.again().says("6 of 8 steps");
    Page::open(&physicist, "/models").says("On TrueBeam2 no model is in use");
    Page::open(&physicist, &format!("/models/{}", TRAINED.models[0])).says("Commission the model");
}
