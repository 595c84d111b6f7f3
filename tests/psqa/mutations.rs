//! The fuzz targets on seeded mutations of their seeds, and on what the fuzzer has found.

#[path = "../../fuzz/targets.rs"]
mod targets;

use std::fs;
use std::path::Path;

use psqa::domain::random;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::formats::trajectory::{self, Version};
use rand::RngExt;

use crate::logs::files::delivered;
use crate::support::clinic::{Clinic, TRAINED, file};
use crate::support::wire;

/// Seeded mutations of valid input, which mostly stay close enough to it to get past the first
/// checks.
fn mutations(name: &'static str, valid: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    const PIECES: [&[u8]; 12] = [
        b"\0\0\0\0",
        b"\xff\xff\xff\xff",
        b"\xfe\xff\0\xe0",
        b"\\",
        b"-",
        b"1e308",
        b"NaN",
        b"0",
        b"9",
        b"\"",
        b"\xc3",
        b",\n",
    ];
    (0..1500).map(move |index| {
        let (mut bytes, mut random) = (valid.clone(), random::stream(1, name, index));
        for _ in 0..random.random_range(1..4) {
            // Most structure lies near the start.
            let at = (random.random::<f64>().powi(3) * bytes.len() as f64) as usize;
            let piece = PIECES[random.random_range(0..PIECES.len())];
            match random.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1 => drop(bytes.splice(at..at, piece.iter().copied())),
                2 | 3 => bytes[at] ^= 1 << random.random_range(0..8),
                _ => bytes[at..]
                    .iter_mut()
                    .zip(piece)
                    .for_each(|(old, new)| *old = *new),
            }
        }
        bytes
    })
}

/// Some mutations must be accepted, or they would test only the first check.
fn check(target: &'static str, seeds: Vec<Vec<u8>>) {
    let accepts = targets::named(target);
    for (number, seed) in seeds.into_iter().enumerate() {
        if let Some(folder) =
            std::env::var_os("PSQA_WRITE_SEEDS").map(|folder| Path::new(&folder).join(target))
        {
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(folder.join(number.to_string()), &seed))
                .unwrap();
        }
        assert!(
            accepts(&seed)
                && mutations(target, seed)
                    .filter(|bytes| accepts(bytes))
                    .count()
                    > 10,
            "{number}"
        );
    }
}

/// Three control points, so that most bytes are structure.
fn short_plan() -> Vec<u8> {
    file(
        &psqa::learn::simulate::Site {
            control_points: 3,
            ..psqa::learn::simulate::Site::new(1)
        }
        .plan(0, chrono::NaiveDate::default()),
    )
}

#[test]
fn a_mutated_plan_is_declined_or_has_finite_metrics() {
    let explicit = rtplan_in(
        &short_plan(),
        dicom_dictionary_std::uids::EXPLICIT_VR_LITTLE_ENDIAN,
    );
    check("plan", vec![short_plan(), explicit]);
}

#[test]
fn a_mutated_log_is_refused_or_checked_with_finite_errors() {
    let plan = targets::plan_of_the_logs();
    let beams = plan.plan.beams().map(|beam| delivered(beam, None, 1));
    let beams: Vec<_> = beams.collect();
    let seed = |beams, version| {
        let log = trajectory::write(&plan.identity, beams, version, Default::default());
        let bytes = log.unwrap().bytes;
        bytes[..bytes.len() - 2].to_vec()
    };
    check(
        "log",
        vec![seed(&beams, Version::Two), seed(&beams[..1], Version::Four)],
    );
}

fn rtplan_in(file: &[u8], syntax: &str) -> Vec<u8> {
    let (object, identity) = (
        psqa::formats::dicom::object::Attributes::from_own(&Envelope::open(file).unwrap()),
        rtplan::read_identity(file),
    );
    object
        .unwrap()
        .into_file(&identity.sop_class_uid, &identity.sop_instance_uid, syntax)
        .unwrap()
}

#[test]
fn a_mutated_answer_cannot_widen_the_next_request() {
    use dicom_dictionary_std::tags;
    use psqa::formats::dicom::object::{Attributes, SENDING_SYNTAXES};

    let answer = Attributes::default()
        .text(tags::SPECIFIC_CHARACTER_SET, "ISO_IR 192")
        .text(tags::SOP_INSTANCE_UID, "1.2.3.3")
        .text(tags::STUDY_DATE, "20240115")
        .text(tags::PATIENT_ID, "Å 4711")
        .text(tags::STUDY_INSTANCE_UID, "1.2.3.1")
        .text(tags::SERIES_INSTANCE_UID, "1.2.3.2");
    let seeds = SENDING_SYNTAXES.map(|syntax| answer.to_data_set(syntax).unwrap());
    check("answer", seeds.into());
}

#[test]
fn a_mutated_table_is_refused_or_has_possible_rates() {
    let results = "patient_id,plan_label,beam,date,device,criterion,normalisation,threshold,gpr\n\
                   7,Lung,#1,13/01/2024 10:30,D,3%/2mm,local,10%,97.5\n\
                   8,\"A, B\",,2024-01-02,D,2/2,global,0.1,88 %\n";
    check(
        "table",
        vec![
            results.into(),
            "Title\n\nmcs;mu;gpr\n0,31;250;99,1\n0,12;1e3;91\n".into(),
        ],
    );
}

#[test]
fn a_mutated_sheet_is_refused_or_has_possible_rates() {
    let sheet = concat!(
        r#"<worksheet><dimension ref="A1:D2"/><sheetData><row r="1">"#,
        r#"<c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c><c r="C1" t="s"><v>2</v></c>"#,
        r#"<c r="D1" t="inlineStr"><is><t>mcs</t></is></c>"#,
        r#"</row><row r="2">"#,
        r#"<c r="A2"><v>7</v></c><c r="B2" s="1"><v>45325.73</v></c>"#,
        r#"<c r="C2"><f>A2</f><v>98.5</v></c><c r="D2" t="n"><v>3e-1</v></c>"#,
        "</row></sheetData></worksheet>",
    );
    check("sheet", vec![sheet.into()]);
}

#[test]
fn mutated_fragments_give_back_what_was_sent_or_an_error() {
    let plan = short_plan();
    let object = Envelope::open(&plan).unwrap();
    let command = wire::store_command(&object);
    let parts = [
        (1, &command[..20]),
        (3, &command[20..]),
        (0, &object.body[..100]),
        (2, &object.body[100..250]),
    ];
    let script = |context: u8| {
        parts
            .map(|(flags, bytes)| [&[context, flags, bytes.len() as u8], bytes].concat())
            .concat()
    };
    check("messages", vec![script(1), script(5)]);
}

#[test]
fn a_mutated_model_is_refused_or_predicts_for_every_criterion() {
    let file = Clinic::trained("")
        .run(psqa::app::plans::FetchObject(TRAINED.models[0].0))
        .unwrap()
        .0;
    check(
        "model",
        vec![
            file.splitn(2, |&byte| byte == b'\n')
                .nth(1)
                .unwrap()
                .to_vec(),
        ],
    );
}

#[test]
fn a_mutated_report_is_refused_or_has_possible_rates() {
    use crate::support::qa_reports::{self, DELTA4, SNC_6, VERISOFT, printed, stream};

    // Reaches what the plain reports do not: a composite font, a form and packed objects.
    let font = "<</Type/Font/DescendantFonts[<</W[1[500 600]3 9 400]>>]/ToUnicode 5 0 R>>";
    let more = [
        stream(
            "/Subtype/Form/Matrix[2 0 0 2 0 0]",
            b"BT /F 9 Tf [<0001> -90 <0002>] TJ ET",
        ),
        stream("", b"<0001><0041> endbfchar <0002><0009><0030> endbfrange"),
        stream("/Type/ObjStm/First 9", b"8 0 9 4  [1] <</A 8 0 R>>"),
    ];
    let content = stream("/Filter/FlateDecode", &qa_reports::packed(b"q /X Do Q"));
    let unknown = qa_reports::with_pages(font, &more, &[content]);
    let accepts = targets::named("report");
    assert!(
        mutations("report", unknown)
            .take(500)
            .all(|bytes| !accepts(&bytes))
    );

    let seeds = [&DELTA4[..], &[SNC_6], &VERISOFT].map(|pages| printed(pages, ""));
    check("report", seeds.into());
}
