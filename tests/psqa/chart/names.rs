//! The patient's name and id reach a report with the plan's own bytes and character set.

use dicom_dictionary_std::{tags, uids};
use psqa::formats::dicom::file::{Envelope, MAX_OBJECT_BYTES};
use psqa::formats::dicom::object::Attributes;

use super::{holds, plan_of};
use crate::need;
use crate::support::peers::{Pacs, destination, free_port, python};
use crate::support::wire::send;
use crate::support::{Install, run};

struct Case {
    character_set: &'static str,
    name: &'static [u8],
    patient_id: &'static [u8],
    label: &'static [u8],
    /// The label as pydicom reads it in the report.
    label_read: &'static str,
}

const CASES: [Case; 6] = [
    Case {
        character_set: "",
        name: b"M\xFCller^J\xF6rg",
        patient_id: b"\xC41",
        label: b"Kopf",
        label_read: "Kopf",
    },
    Case {
        character_set: "ISO_IR 100",
        name: b"M\xFCller",
        patient_id: b" 2",
        label: b"B\xE4r",
        label_read: "Bär",
    },
    Case {
        character_set: r"ISO 2022 IR 100\ISO 2022 IR 144",
        name: b"\x1B-L\xC2\xD5\xE1\xE2^J\xF6rg",
        patient_id: b"3",
        label: b"\x1B-L\xC2\xD0\xD7",
        label_read: "Таз",
    },
    Case {
        character_set: r"\ISO 2022 IR 87",
        name: b"Yamada^Tarou=\x1B$B;3ED\x1B(B^\x1B$BB@O:\x1B(B",
        patient_id: b"4",
        label: b"\x1B$B;3\x1B(B 1",
        label_read: "山 1",
    },
    Case {
        character_set: "GB18030",
        name: b"\xCD\xF5^\xD0\xA1",
        patient_id: b"5",
        label: b"\xCD\xF5",
        label_read: "王",
    },
    Case {
        character_set: "ISO_IR 192",
        name: "Ωμέγα".as_bytes(),
        patient_id: b"6",
        label: b"A",
        label_read: "A",
    },
];

fn plan(case: &Case, number: usize) -> Vec<u8> {
    let template = plan_of("unused");
    Attributes::from_own(&Envelope::open(&template).unwrap())
        .unwrap()
        .text(tags::SPECIFIC_CHARACTER_SET, case.character_set)
        .encoded_text(tags::PATIENT_NAME, case.name.into())
        .encoded_text(tags::PATIENT_ID, case.patient_id.into())
        .encoded_text(tags::RT_PLAN_LABEL, case.label.into())
        .into_file(
            uids::RT_PLAN_STORAGE,
            &format!("1.2.{number}"),
            uids::IMPLICIT_VR_LITTLE_ENDIAN,
        )
        .unwrap()
}

#[test]
fn every_dicom_form_has_the_plans_bytes_in_either_transfer_syntax() {
    let show_description =
        "import pydicom, sys; print(pydicom.dcmread(sys.argv[1]).SeriesDescription)";
    for syntax in ["+xe", "+xi"] {
        let port = free_port();
        let pacs = need!(Pacs::start(port, &[syntax, "+B"]));
        let install =
            Install::new(&(destination("pacs", port) + "formats = ['sr', 'pdf', 'image']"));
        let node = install.serve();
        for (number, case) in CASES.iter().enumerate() {
            let earlier = pacs.files();
            send(node.port, &plan(case, number));
            install.settled();
            let reports: Vec<_> = pacs
                .files()
                .into_iter()
                .filter(|file| !earlier.contains(file))
                .collect();
            assert_eq!(reports.len(), 3);
            for report in &reports {
                let file = std::fs::read(report).unwrap();
                let body = Envelope::open(&file).unwrap().decode(MAX_OBJECT_BYTES);
                let (top, _) = body.top_level();
                assert_eq!(top.code(tags::SPECIFIC_CHARACTER_SET), case.character_set);
                assert_eq!(
                    top.get(tags::PATIENT_NAME).unwrap().value.trim_ascii_end(),
                    case.name
                );
                assert_eq!(
                    top.get(tags::PATIENT_ID).unwrap().value.trim_ascii_end(),
                    case.patient_id
                );
                assert!(holds(&file, b"Not assessed"));
            }
            let read = run(need!(python())
                .args(["-X", "utf8", "-c", show_description])
                .arg(&reports[0]))
            .ok();
            assert!(
                read.starts_with(&format!("{}: ", case.label_read)),
                "{read}"
            );
        }
        let names: Vec<_> = install
            .settled()
            .iter()
            .map(|plan| plan["patient_name"].clone())
            .collect();
        assert_eq!(
            names,
            [
                "Müller^Jörg",
                "Müller",
                "Тест^Jörg",
                "Yamada^Tarou=山田^太郎",
                "王^小",
                "Ωμέγα"
            ]
        );
    }
}
