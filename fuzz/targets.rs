//! What must hold for any bytes given to our parsers. Each target says whether the bytes were accepted.

use std::io::{Cursor, Write};

use psqa::domain::digest::Digest;
use psqa::domain::plan::ProfileName;
use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::reassembly::{Assembler, Context, Fragment, Payload};
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::{self, feature_table};
use psqa::learn::model::Model;
use psqa::metrics;

pub fn named(name: &str) -> fn(&[u8]) -> bool {
    match name {
        "messages" => messages,
        "plan" => plan,
        "table" => table,
        "sheet" => sheet,
        "model" => model,
        _ => panic!("the targets are messages, plan, table, sheet and model"),
    }
}

/// Each fragment is a context, two flags, a length and that many bytes.
fn messages(mut script: &[u8]) -> bool {
    let syntaxes = psqa::formats::dicom::file::READABLE_SYNTAXES;
    let context = |(id, class): (u8, &str)| Context {
        id,
        abstract_syntax: class.into(),
        transfer_syntax: syntaxes[usize::from(id) % syntaxes.len()].into(),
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
    let (mut sent, mut completed) = (Vec::<u8>::new(), false);
    while let [context_id, flags, length, ref rest @ ..] = *script {
        let (bytes, is_command);
        ((bytes, script), is_command) =
            (rest.split_at(rest.len().min(length.into())), flags & 1 > 0);
        sent.extend(bytes.iter().filter(|_| !is_command));
        match assembler.push(Fragment {
            context_id,
            is_command,
            is_last: flags & 2 > 0,
            bytes,
        }) {
            Err(_) => break,
            Ok(None) => {}
            Ok(Some(message)) => {
                let sent = std::mem::take(&mut sent);
                assert!(message.context.id == context_id && (1..=5).contains(&context_id));
                message
                    .command
                    .response(Status::SUCCESS, "")
                    .to_bytes()
                    .unwrap();
                if let Payload::Kept(body) = &message.payload {
                    // What is stored must open again as what was sent.
                    let file = message.envelope(body).to_file().unwrap();
                    assert!(
                        *body == sent
                            && (body.starts_with(&[2, 0])
                                || Envelope::open(&file).unwrap().body == sent)
                    );
                } else {
                    assert!(
                        context_id != 1 || !message.command.has_data_set,
                        "a plan was discarded"
                    );
                }
                completed = true;
            }
        }
    }
    completed
}

fn plan(file: &[u8]) -> bool {
    let reading = rtplan::read(file);
    reading.likeness();
    let Ok(Ok(groups)) = reading
        .plan
        .map(|plan| metrics::of_plan(&plan, |beam| ProfileName::matching(beam).limits()))
    else {
        return false;
    };
    for values in groups.iter().flat_map(|group| {
        group
            .beams
            .iter()
            .map(|beam| &beam.values)
            .chain([&group.plan])
    }) {
        let ids = metrics::features::ACLR
            .iter()
            .chain(&metrics::features::SRS);
        assert!(ids.filter_map(|id| values.get(id)).all(f64::is_finite));
    }
    true
}

/// As measurements, as features, and as another clinic's table.
fn table(bytes: &[u8]) -> bool {
    let source = sheets::Source {
        bytes,
        encoding: None,
        sheet: None,
    };
    let mut rates = Vec::new();
    if let Ok(sheet) = sheets::Sheet::read(&source, &sheets::Options::default()) {
        assert!(sheet.stops.is_empty() || sheet.entries.iter().all(|(_, entry)| entry.is_err()));
        rates.extend(sheet.rows.iter().filter_map(|row| row.gpr));
    }
    let columns = feature_table::Columns {
        targets: vec!["gpr"],
        ..Default::default()
    };
    for row in feature_table::FeatureTable::read(&source, &columns)
        .into_iter()
        .flat_map(|table| table.rows)
    {
        assert!(row.features.iter().all(|value| value.is_finite()));
        rates.extend(row.rates.into_iter().flatten());
    }
    for row in sheets::site_table::read(&source)
        .into_iter()
        .flat_map(|(table, _)| table.rows)
    {
        assert!(
            row.weight.is_finite() && row.values.iter().flatten().all(|value| value.is_finite())
        );
        rates.extend(row.rates.into_iter().flatten());
    }
    assert!(rates.iter().all(|rate| (0.0..=100.0).contains(rate)));
    !rates.is_empty()
}

/// Takes a sheet's XML, since a changed ZIP file would only fail its checksum. Style 1 is a date.
fn sheet(xml: &[u8]) -> bool {
    let relation = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            r#"<Relationships><Relationship Id="a" Type="{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let mut book = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml").as_bytes()),
        ("xl/workbook.xml", br#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="QA" r:id="a"/></sheets></workbook>"#),
        ("xl/styles.xml", br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#),
        ("xl/sharedStrings.xml", b"<sst><si><t>patient_id</t></si><si><t>date</t></si><si><t>gpr</t></si></sst>"),
        ("xl/worksheets/sheet1.xml", xml),
    ] {
        let unpacked = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        book.start_file(name, unpacked).unwrap();
        book.write_all(content).unwrap();
    }
    table(book.finish().unwrap().get_ref())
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
