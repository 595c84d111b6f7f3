//! The routes into the patient's chart.

mod alerts;
mod aria;
mod batches;
mod certificates;
mod corrections;
mod names;
mod queues;

use std::path::Path;

use psqa::domain::gamma::Subject;
use psqa::formats::report::{Document, pages, plan_report};
use psqa::learn::simulate::Design;
use serde_json::{Value, json};

use crate::need;
use crate::support::aria::{Aria, patient};
use crate::support::clinic::{Clinic, TRAINED, file};
use crate::support::peers::{
    Orthanc, check_with_dciodvfy, destination, free_port, read_report, storescu, tool,
};
use crate::support::wire::send;
use crate::support::{Install, MACHINE, eventually, example, files_in, id, real_plan, run, text};

const FOLDER: &str = "[[destinations]]\n\
                      name = 'folder'\n\
                      kind = 'folder'\n\
                      path = 'reports'\n\
                      formats = ['pdf', 'json']\n";

/// The text of each page, as poppler reads it.
fn pages_of(pdf: &Path) -> Result<Vec<String>, String> {
    let fonts = run(tool("pdffonts")?.arg(pdf)).ok();
    assert!(
        fonts
            .lines()
            .skip(2)
            .all(|font| font.contains("yes yes yes")),
        "not every font is embedded: {fonts}"
    );
    let text = run(tool("pdftotext")?.args(["-layout", text(pdf), "-"])).ok();
    Ok(text
        .split_terminator('\u{c}')
        .map(|page| page.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect())
}

fn all_dicom_formats(orthanc: &Orthanc) -> String {
    destination("orthanc", orthanc.dicom_port) + "formats = ['sr', 'pdf', 'image']\n"
}

fn with_modality<'a>(instances: &'a [(Value, std::path::PathBuf)], modality: &str) -> &'a Path {
    &instances
        .iter()
        .find(|(attributes, _)| attributes["Modality"] == modality)
        .unwrap()
        .1
}

fn bytes_of(file: &Path, attribute: &str) -> Vec<u8> {
    dicom_object::open_file(file)
        .unwrap()
        .element_by_name(attribute)
        .unwrap()
        .to_bytes()
        .unwrap()
        .into()
}

#[test]
fn a_real_plan_reaches_every_route_while_one_destination_is_down() {
    let (plan, orthanc) = (need!(real_plan("b80d")), need!(Orthanc::start()));
    let (aria, install) = (
        Aria::start(vec![patient("P-1", "TB80D"), patient("P-2", "OTHER")]),
        Install::empty(),
    );
    install.configure(
        &[
            destination("down", free_port()),
            all_dicom_formats(&orthanc),
            FOLDER.into(),
            aria.destination(&install),
        ]
        .concat(),
    );
    let checked = install.run("check");
    assert!(
        [
            "image: accepted as Secondary Capture",
            "json: can be written",
            "pdf: would be filed as \"Physics\""
        ]
        .iter()
        .all(|line| checked.out.contains(line)),
        "{checked:?}"
    );
    checked.fails(1, "down: FAILED");
    let node = install.serve();
    need!(storescu(node.port, &[], &[plan])).ok();
    let delivered = || {
        install.list("plans list")[0]["deliveries"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|own| own["state"] == "delivered")
            .count()
    };
    eventually("six deliveries", || (delivered() == 6).then_some(()));

    let instances = orthanc.instances();
    assert!(
        instances.len() == 3
            && instances.iter().all(|(own, _)| own["PatientID"] == "TB80D"
                && own["StudyInstanceUID"] == instances[0].0["StudyInstanceUID"])
    );
    need!(
        instances
            .iter()
            .try_for_each(|(_, file)| check_with_dciodvfy(file))
    );
    let files = files_in(&install.path("reports"));
    let pdf = std::fs::read(&files[1]).unwrap();
    assert!(
        files.len() == 2
            && aria.filed() == [("Patient/P-1".to_string(), pdf.clone())]
            && bytes_of(with_modality(&instances, "DOC"), "EncapsulatedDocument").starts_with(&pdf)
    );
    let pages = need!(pages_of(&files[1]));
    assert!(
        pages.len() > 1
            && pages.iter().all(|page| page.contains("Patient ID: TB80D"))
            && pages[0].contains("Not assessed: measure as usual")
            && pages[0].contains("Beam 9")
    );
    let log = install.read("node.log");
    assert!(
        !log.contains("TB80D") && !log.contains("s3cret") && !log.contains("token-1"),
        "{log}"
    );
}

#[test]
fn every_format_carries_the_same_verdict_and_numbers() {
    let (orthanc, mut clinic) = (need!(Orthanc::start()), Clinic::trained(""));
    clinic.now = psqa::system::clock::now() - chrono::TimeDelta::hours(1);
    clinic.go_live(TRAINED.models[0]);
    let mut plan = clinic.new_plan(Some(Design::COMPLEX));
    plan.identity.patient_name = "Ωμέγα<&>^Жанна".into();
    let Clinic { app, install, .. } = clinic;
    drop(app);
    install.configure(&[MACHINE, FOLDER, &all_dicom_formats(&orthanc)].concat());
    let node = install.serve();
    send(node.port, &file(&plan));
    let listed = install.settled().pop().unwrap();

    let (instances, files) = (orthanc.instances(), files_in(&install.path("reports")));
    let (sr, pages) = (
        need!(read_report(with_modality(&instances, "SR"))),
        need!(pages_of(&files[1])),
    );
    let (json, terminal): (Value, _) = (
        serde_json::from_slice(&std::fs::read(&files[0]).unwrap()).unwrap(),
        install
            .run(&format!("plans show {} --pdf shown.pdf", id(&listed)))
            .ok(),
    );
    assert_eq!(
        [&json["verdict"], &sr["verdict"], &json["predictions"]],
        [&json!("measure"), &json!("MEASURE"), &listed["predictions"]]
    );
    assert!(
        pages[0].contains("SIMULATED: Measure this plan")
            && pages[0].contains("Ωμέγα<&>, Жанна")
            && pages[0].contains("What lowered the prediction most")
    );
    for (prediction, code) in json["predictions"]
        .as_array()
        .unwrap()
        .iter()
        .zip(["3_3", "3_2", "2_2"])
    {
        let [gpr, lower] =
            ["gpr", "lower"].map(|key| format!("{:.1}%", prediction[key].as_f64().unwrap()));
        assert!(
            pages[0].contains(&format!("{gpr} ! {lower}"))
                && terminal.contains(&gpr)
                && terminal.contains(&lower),
            "{gpr} {lower}: {}",
            pages[0]
        );
        assert_eq!(
            sr["groups"][0]["numbers"][format!("GPR_{code}G10")],
            prediction["gpr"]
        );
    }
    let mcs = json["metrics"][0]["plan"]["mcs"].as_f64().unwrap();
    assert!(
        sr["groups"][0]["numbers"]["MCS"] == mcs
            && pages.concat().contains(&format!(
                "Modulation complexity score {}",
                psqa::formats::report::numbers::significant(mcs)
            ))
    );
    assert!(std::fs::read(install.path("shown.pdf")).unwrap() == std::fs::read(&files[1]).unwrap());

    // The image is page one: poppler draws the PDF with its ink in the same places.
    let picture = need!(tool("pdftoppm"))
        .args([
            "-gray",
            "-singlefile",
            "-scale-to-x",
            "1240",
            "-scale-to-y",
            "1754",
            text(&files[1]),
        ])
        .output()
        .unwrap()
        .stdout;
    let ink = |pixels: &[u8]| {
        let mut blocks = vec![0.0; 124 * 176];
        pixels.iter().enumerate().for_each(|(index, &grey)| {
            blocks[index / 1240 / 10 * 124 + index % 1240 / 10] += f64::from(255 - grey).min(90.0)
        });
        blocks
    };
    let likeness = psqa::domain::stats::correlation(
        &ink(&picture[picture.len() - 1240 * 1754..]),
        &ink(&bytes_of(with_modality(&instances, "OT"), "PixelData")),
    );
    assert!(likeness > 0.97, "{likeness}");

    plan.plan.groups[0].beams[0].mu += 1.0;
    send(node.port, &file(&plan));
    install.settled();
    let newer = files_in(&install.path("reports"))
        .into_iter()
        .find(|path| text(path).ends_with(".pdf") && !files.contains(path))
        .unwrap();
    assert!(need!(pages_of(&newer))[0].contains("This report supersedes the one of"));
    install
        .run(&format!("plans show {} --pdf old.pdf", id(&listed)))
        .ok();
    assert!(need!(pages_of(&install.path("old.pdf")))[0].contains("SUPERSEDED"));
    install
        .run(&format!(
            "models show {} --report signed.pdf",
            TRAINED.models[0]
        ))
        .ok();
    assert!(
        need!(pages_of(&install.path("signed.pdf")))
            .concat()
            .contains("ROC curve")
    );
}

#[test]
fn nine_beams_with_a_prediction_each_fit_on_page_one() {
    let mut clinic = Clinic::live("");
    let mut plan = clinic.new_plan(Some(Design::COMPLEX));
    let beams = plan.plan.groups[0].beams.clone();
    plan.plan.groups[0].beams = (1..=9)
        .map(|number| psqa::domain::plan::Beam {
            number,
            name: format!("Arc {number}"),
            ..beams[number as usize % 2].clone()
        })
        .collect();
    let mut assessment = clinic.assess(&plan);
    let for_beam = |number| {
        assessment
            .predictions
            .iter()
            .map(move |own| psqa::qa::verdict::Prediction {
                subject: Subject::Beam(number),
                ..own.clone()
            })
    };
    assessment.predictions = (1..=9).flat_map(for_beam).collect();
    let pdf = pages::pdf(
        &plan_report::article(&Document::new(&assessment, None)),
        &pages::Fonts::new(None).unwrap(),
    )
    .unwrap();
    let pages = need!(pages_of(&clinic.install.write("nine.pdf", pdf)));
    assert!(
        (1..=9).all(|number| pages[0].contains(&format!("Beam {number} (Arc {number})")))
            && pages[1].contains("Identity"),
        "{}",
        pages[0]
    );
}

#[test]
fn another_script_takes_a_font_in_the_settings() {
    let font = "/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf";
    need!(std::fs::metadata(font).map_err(|_| "fonts-droid-fallback".to_string()));
    let install = Install::new("");
    install.write(
        "plan.dcm",
        example("simple", |identity, _| {
            identity.patient_name = "王^小东".into()
        }),
    );
    install.run("assess plan.dcm --pdf without.pdf").ok();
    assert!(need!(pages_of(&install.path("without.pdf")))[0].contains("need another font"));
    install.configure(&format!("[report]\nfont = '{font}'"));
    install.run("assess plan.dcm --pdf with.pdf").ok();
    let page = need!(pages_of(&install.path("with.pdf"))).remove(0);
    assert!(
        page.contains("小东") && !page.contains("need another font"),
        "{page}"
    );
    install.configure("[report]\nfont = 'plan.dcm'");
    install.run("check").fails(2, "not a TrueType");
}

#[test]
fn no_id_or_label_leaves_the_folder_or_overwrites_a_report() {
    let install = Install::new(&format!(
        "{}name_template = '{{patient_id}}/{{plan_label}}'",
        FOLDER.replace("'pdf', ", "")
    ));
    let node = install.serve();
    for uid in ["1.2.1", "1.2.2"] {
        send(
            node.port,
            &example("simple", |own, _| {
                (own.patient_id, own.plan_label, own.sop_instance_uid) =
                    ("..".into(), "../psqa".into(), uid.into())
            }),
        );
    }
    let last = install.settled().remove(1);
    install.run(&format!("plans resend {}", id(&last))).ok();
    install.settled();
    assert_eq!(
        files_in(&install.path("reports/%2E%2E")),
        ["%2E.%2Fpsqa.json", "%2E.%2Fpsqa_2.json"]
            .map(|name| install.path("reports/%2E%2E").join(name))
    );
}

/// A small plan of this patient, with a UID of its own.
fn plan_of(patient_id: &str) -> Vec<u8> {
    example("simple", |identity, _| {
        identity.patient_id = patient_id.into();
        identity.sop_instance_uid =
            psqa::formats::dicom::object::derived_uid(uuid::Uuid::nil(), patient_id);
    })
}

/// The patient's first delivery, once it meets the condition.
fn wait_for_delivery(
    install: &Install,
    patient_id: &str,
    condition: impl Fn(&Value) -> bool,
) -> Value {
    eventually(&format!("the delivery for {patient_id}"), || {
        let plans = install.list("plans list");
        let delivery = &plans
            .iter()
            .rfind(|plan| plan["patient_id"] == patient_id)?["deliveries"][0];
        condition(delivery).then(|| delivery.clone())
    })
}

fn is_delivered(delivery: &Value) -> bool {
    delivery["state"] == "delivered"
}

fn was_tried(delivery: &Value) -> bool {
    delivery["attempts"].as_u64() > Some(0)
}

fn detail(delivery: &Value) -> &str {
    delivery["detail"].as_str().unwrap()
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
