//! What must hold for any bytes given to our parsers. Each target says whether the bytes were
//! accepted.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use psqa::app::logs::{CheckedField, Checker};
use psqa::domain::digest::Digest;
use psqa::domain::plan::{ProfileName, Rotation};
use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::file::{Envelope, READABLE_SYNTAXES};
use psqa::formats::dicom::identifier::{self, Answer, PatientKey, Query, Series};
use psqa::formats::dicom::object::SENDING_SYNTAXES;
use psqa::formats::dicom::reassembly::{Assembler, Context, Fragment, Message, Payload};
use psqa::formats::dicom::rtplan;
use psqa::formats::results_file;
use psqa::formats::sheets::{self, feature_table};
use psqa::formats::trajectory::{self, LogFile};
use psqa::learn::model::Model;
use psqa::learn::simulate::{SimulatedPlan, Site};
use psqa::metrics::{self, MetricValues, features};
use psqa::qa::logs::{Outcome, PlannedBeam, Tolerances};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub fn named(name: &str) -> fn(&[u8]) -> bool {
    match name {
        "messages" => messages,
        "answer" => answer,
        "plan" => plan,
        "table" => table,
        "sheet" => sheet,
        "report" => report,
        "model" => model,
        "log" => log,
        _ => panic!("the targets are messages, answer, plan, table, sheet, report, model and log"),
    }
}

/// Each fragment is a context, two flags, a length and that many bytes.
fn messages(mut script: &[u8]) -> bool {
    let context = |(id, class): (u8, &str)| Context {
        id,
        abstract_syntax: class.into(),
        transfer_syntax: READABLE_SYNTAXES[usize::from(id) % READABLE_SYNTAXES.len()].into(),
    };
    let contexts = [
        (1, "1.2.840.10008.5.1.4.1.1.481.5"),
        (2, "1.2.3"),
        (3, "1.2.3"),
        (4, "1.2.3"),
        (5, "1.2.3"),
    ];
    let mut assembler = Assembler::new(contexts.map(context).into(), |object| {
        object.may_hold_plan()
    });

    let mut sent = Vec::new();
    let mut completed = false;
    while let [context_id, flags, length, ref rest @ ..] = *script {
        let (bytes, later_fragments) = rest.split_at(rest.len().min(length.into()));
        script = later_fragments;
        let fragment = Fragment {
            context_id,
            is_command: flags & 1 > 0,
            is_last: flags & 2 > 0,
            bytes,
        };
        if !fragment.is_command {
            sent.extend(bytes);
        }
        match assembler.push(fragment) {
            Err(_) => break,
            Ok(None) => {}
            Ok(Some(message)) => {
                check_message(&message, context_id, &sent);
                sent.clear();
                completed = true;
            }
        }
    }
    completed
}

/// `sent` is the data set as it was sent. Context 1 is that of plans.
fn check_message(message: &Message, context_id: u8, sent: &[u8]) {
    assert!(message.context.id == context_id && (1..=5).contains(&context_id));
    let response = message.command.response(Status::SUCCESS, "");
    response.to_bytes().unwrap();
    if let Payload::Kept(body) = &message.payload {
        assert!(body == sent);
        // What is stored must open again as what was sent, unless it starts like a file's header.
        let file = message.envelope(body).to_file().unwrap();
        assert!(body.starts_with(&[2, 0]) || Envelope::open(&file).unwrap().body == sent);
    } else {
        assert!(
            context_id != 1 || !message.command.has_data_set,
            "a plan was discarded"
        );
    }
}

/// An archive's answer to a query. What it names goes into the next request, and must mean the same
/// there: one patient, one series and one instance.
fn answer(bytes: &[u8]) -> bool {
    let mut is_accepted = false;
    for syntax in SENDING_SYNTAXES {
        let Some(answer) = Answer::parse(bytes, syntax) else {
            continue;
        };
        for key in PatientKey::all_for(&answer.patient_id) {
            let query = Query::StudiesOf(&key).to_bytes(syntax).unwrap();
            let sent = Answer::parse(&query, syntax).unwrap().patient_id;
            assert!(!sent.is_empty() && !sent.contains(['*', '?', '\\']));
        }
        if let (Some(study), Some(uid), Some(instance)) =
            (answer.study, answer.series, answer.instance)
        {
            let series = Series { study, uid };
            let keys = identifier::to_move(&series, std::slice::from_ref(&instance), syntax);
            let sent = Answer::parse(&keys.unwrap(), syntax).unwrap();
            assert_eq!(
                [sent.study, sent.series, sent.instance],
                [series.study, series.uid, instance].map(Some)
            );
            is_accepted = true;
        }
    }
    is_accepted
}

fn plan(file: &[u8]) -> bool {
    let reading = rtplan::read(file);
    reading.likeness();
    let Ok(plan) = reading.plan else {
        return false;
    };
    let Ok(groups) = metrics::of_plan(&plan, |beam| ProfileName::matching(beam).limits()) else {
        return false;
    };
    for group in &groups {
        for beam in &group.beams {
            check_features(&beam.values);
        }
        check_features(&group.plan);
    }
    true
}

fn check_features(values: &MetricValues) {
    let ids = features::ACLR.iter().chain(&features::SRS);
    assert!(ids.filter_map(|id| values.get(id)).all(f64::is_finite));
}

/// Reads the bytes as measurements, as features, and as another clinic's table.
fn table(bytes: &[u8]) -> bool {
    let source = sheets::Source {
        bytes,
        encoding: None,
        sheet: None,
    };
    let mut rates = Vec::new();
    if let Ok(sheet) = sheets::Sheet::read(&source, &sheets::Options::default()) {
        assert!(sheet.stops.is_empty() || sheet.rows.iter().all(|row| row.entry().is_err()));
        rates.extend(sheet.rows.iter().filter_map(|row| row.gpr));
    }
    let columns = feature_table::Columns {
        targets: vec!["gpr"],
        ..Default::default()
    };
    if let Ok(table) = feature_table::FeatureTable::read(&source, &columns) {
        for row in table.rows {
            assert!(row.features.iter().all(|value| value.is_finite()));
            rates.extend(row.rates.into_iter().flatten());
        }
    }
    if let Ok((table, _)) = sheets::site_table::read(&source) {
        for row in table.rows {
            assert!(
                row.weight.is_finite()
                    && row.values.iter().flatten().all(|value| value.is_finite())
            );
            rates.extend(row.rates.into_iter().flatten());
        }
    }
    assert!(rates.iter().all(|rate| (0.0..=100.0).contains(rate)));
    !rates.is_empty()
}

/// Takes a sheet's XML, since a changed ZIP file would only fail its checksum. Style 1 is a date.
fn sheet(xml: &[u8]) -> bool {
    let relation = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        let relationship = format!(r#"<Relationship Id="a" Type="{kind}" Target="{target}"/>"#);
        format!("<Relationships>{relationship}</Relationships>")
    };
    let root_relations = relation("officeDocument", "xl/workbook.xml");
    let book_relations = relation("worksheet", "worksheets/sheet1.xml");
    let workbook = concat!(
        "<workbook ",
        r#"xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">"#,
        r#"<sheets><sheet name="QA" r:id="a"/></sheets></workbook>"#,
    );
    let styles =
        r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#;
    let strings = "<sst><si><t>patient_id</t></si><si><t>date</t></si><si><t>gpr</t></si></sst>";

    let mut book = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("_rels/.rels", root_relations.as_bytes()),
        ("xl/_rels/workbook.xml.rels", book_relations.as_bytes()),
        ("xl/workbook.xml", workbook.as_bytes()),
        ("xl/styles.xml", styles.as_bytes()),
        ("xl/sharedStrings.xml", strings.as_bytes()),
        ("xl/worksheets/sheet1.xml", xml),
    ] {
        let unpacked = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        book.start_file(name, unpacked).unwrap();
        book.write_all(content).unwrap();
    }
    table(book.finish().unwrap().get_ref())
}

/// A QA program's PDF report.
fn report(bytes: &[u8]) -> bool {
    let source = sheets::Source {
        bytes,
        encoding: None,
        sheet: None,
    };
    match results_file::read(&source, &sheets::Options::default()) {
        Ok(sheet) => {
            for row in &sheet.rows {
                assert!(row.problem.is_some() || row.entry().is_ok());
                assert!(row.gpr.is_none_or(|gpr| (0.0..=100.0).contains(&gpr)));
            }
            assert!(sheet.pdf.is_none() || !sheet.rows.is_empty());
            sheet.pdf.is_some()
        }
        Err(why) => {
            assert!(
                !why.ends_with("it stopped the PDF reader"),
                "a panic was caught"
            );
            false
        }
    }
}

/// Takes the file's body, and gives it the right checksum.
fn model(body: &[u8]) -> bool {
    let header =
        serde_json::json!({"psqa_model_format": 1, "checksum": Digest::of(body)}).to_string();
    let Ok(model) = Model::from_bytes(&[header.as_bytes(), b"\n", body].concat()) else {
        return false;
    };
    let features: Vec<f64> = model
        .card
        .features
        .iter()
        .map(|feature| feature.median())
        .collect();
    model.familiarity.check(&features);
    let rates = model.predictor.rates(&[&features]).remove(0);
    assert!(rates.len() == model.card.targets.len() && !rates.iter().any(|&rate| rate > 100.0));
    true
}

/// The plan that the seeds of `log` deliver: two control points of each arc, in a fifth of a second.
pub fn plan_of_the_logs() -> SimulatedPlan {
    let mut simulated = Site::new(1).plan(0, Default::default());
    for beam in &mut simulated.plan.groups[0].beams {
        beam.control_points.truncate(2);
        beam.control_points[1].gantry_deg = beam.control_points[0].gantry_deg;
        for point in &mut beam.control_points {
            point.rotation = Rotation::None;
            point.dose_rate_mu_per_min = Some(2400.0);
        }
        beam.mu = 6.0;
    }
    simulated
}

/// Takes the file without its CRC, and gives it the right one. It is checked against a plan too.
fn log(body: &[u8]) -> bool {
    const CCITT: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_IBM_3740);
    static BEAMS: LazyLock<Vec<PlannedBeam>> = LazyLock::new(|| {
        let SimulatedPlan { identity, plan, .. } = plan_of_the_logs();
        rtplan::read_each_beam(&rtplan::write(&identity, &plan).unwrap()).unwrap()
    });
    let bytes = [body, &CCITT.checksum(body).to_le_bytes()].concat();
    // The text beside a log is fuzzed with the same bytes.
    let file = LogFile {
        name: String::from_utf8_lossy(&body[..body.len().min(60)]).into(),
        notes: trajectory::notes_in(&body[..body.len().min(1024)]),
    };

    let mut checker = Checker::new(BEAMS.clone(), Tolerances::default());
    checker.check("", &bytes, &file);
    for field in &checker.findings.fields {
        // A number that is not finite would be stored as null, and could not be read back.
        let json = serde_json::to_string(field).unwrap();
        serde_json::from_str::<CheckedField>(&json).unwrap();
        if field.result == Outcome::AsPlanned {
            assert!(field.reasons.is_empty() && field.max_leaf_error_mm.unwrap() <= 1.0);
        } else {
            assert!(!field.reasons.is_empty());
        }
    }
    checker.findings.fields[0].is_readable
}
