//! Faults that other DICOM nodes have shipped, and peers that misbehave.

use std::io::{Read, Write};

use dicom_dictionary_std::uids::*;
use dicom_ul::pdu::*;
use psqa::dicom::{dimse::Status, file::Envelope};

use crate::support::{wire::*, *};

#[test]
fn a_command_may_be_split_and_share_a_pdu_with_its_data() {
    let (install, file) = (Install::new(""), example("simple", |_, _| {}));
    let (node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let command = store_command(&plan);
    for (limit, largest) in [(40, 34), (0, 200)] {
        let (mut sender, _) = Sender::associate(
            node.port,
            request(&[(RT_PLAN_STORAGE, IMPLICIT_VR_LITTLE_ENDIAN)], vec![UserVariableItem::MaxLength(limit)]),
        );
        sender.send(Pdu::PData { data: vec![value(true, false, &command[..11])] });
        sender.send(Pdu::PData {
            data: vec![
                value(true, true, &command[11..]),
                value(false, false, &plan.body[..3]),
                value(false, true, &plan.body[3..]),
            ],
        });
        let (response, fragment) = sender.response();
        assert_eq!(
            (response.status, response.message_id, &response.sop_instance_uid),
            (Some(Status::SUCCESS), 7, &plan.sop_instance_uid)
        );
        assert!(fragment <= largest && fragment > largest / 2, "{fragment}");
    }
    assert_eq!(install.settled().len(), 1);
}

#[test]
fn each_context_and_role_is_answered_for_itself() {
    let install = Install::new("");
    let node = install.serve();
    let contexts = [
        (RT_PLAN_STORAGE, JPEG_BASELINE8_BIT),
        (CT_IMAGE_STORAGE, JPEG_BASELINE8_BIT),
        (STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_FIND, IMPLICIT_VR_LITTLE_ENDIAN),
        ("1.2.3.999", "1.2.3.998"),
        (RT_PLAN_STORAGE, DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN),
    ];
    let role =
        |scp| UserVariableItem::ScuScpRoleSelectionSubItem(RT_PLAN_STORAGE.into(), RequestorRoles { scu: true, scp });
    let mut asked = request(&contexts, vec![role(true), UserVariableItem::Unknown(0x77, vec![0; 40_000])]);
    asked.calling_ae_title = "ECLIPSE\0\0\0".into();
    let (_, Pdu::AssociationAC(answer)) = Sender::associate(node.port, asked) else { panic!("refused") };
    use PresentationContextResultReason::*;
    let reasons: Vec<_> = answer.presentation_contexts.into_iter().map(|context| context.reason).collect();
    assert_eq!(reasons, [TransferSyntaxesNotSupported, Acceptance, AbstractSyntaxNotSupported, Acceptance, Acceptance]);
    assert!(answer.user_variables.contains(&role(false)));
}

#[test]
fn peers_that_stall_abort_or_talk_nonsense_leave_nothing_and_keep_nobody_out() {
    let (install, file) = (Install::empty(), example("simple", |_, _| {}));
    install.write("psqa.toml", format!("data_dir = 'data'\n[node]\nidle_timeout_s = 2\n{SENDER}"));
    let (node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let _silent: Vec<Sender> = (0..300).map(|_| Sender::connect(node.port)).collect();
    let half_sent = || {
        let mut sender = Sender::open_for(node.port, &plan);
        sender.send(Pdu::PData {
            data: vec![value(true, true, &store_command(&plan)), value(false, false, &plan.body[..5000])],
        });
        sender
    };
    half_sent().send(Pdu::AbortRQ { source: AbortRQSource::ServiceUser });
    assert!(matches!(half_sent().receive(), Pdu::AbortRQ { .. }));
    for nonsense in [&b"GET / HTTP/1.1\r\n\r\n"[..], b"\x01\x00\xFF\xFF\xFF\xFF", b"\x01\x00\x00\x00\x00\x02ab"] {
        let (mut stream, mut answer) = (Sender::connect(node.port).stream, [0; 1]);
        stream.write_all(nonsense).and_then(|()| stream.read_exact(&mut answer)).unwrap();
        assert_eq!(answer, [7], "an A-ABORT");
    }
    assert!(install.list("plans list").is_empty());
    send(node.port, &file);
    assert_eq!(install.settled().len(), 1);
}

#[test]
fn hostile_plans_are_reported_under_their_patient_without_harm() {
    let (install, file) = (Install::new(""), example("simple", |_, _| {}));
    let (node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let nested = b"\xE1\x7F\x10\x10\xFF\xFF\xFF\xFF\xFE\xFF\x00\xE0\xFF\xFF\xFF\xFF".repeat(10_000);
    for (tail, code) in [(&nested[..], "over_limit"), (b"\xE1\x7F\x10\x10\xF0\xFF\xFF\xFF", "damaged_file")] {
        send(node.port, &[&file, tail].concat());
        let listed = install.settled().pop().unwrap();
        assert_eq!((codes(&listed), listed["patient_id"].as_str()), (vec![code], Some("SIM0-00001")));
    }
    let mut bomb = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    (0..100).for_each(|_| bomb.write_all(&[0; 1 << 20]).unwrap());
    send(
        node.port,
        &Envelope {
            transfer_syntax: DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN.into(),
            body: &bomb.finish().unwrap(),
            ..plan.clone()
        }
        .to_file()
        .unwrap(),
    );
    assert_eq!(codes(&install.settled().pop().unwrap()), ["over_limit", "no_patient_id"]);
    assert_eq!(
        Sender::open_for(node.port, &plan).store(&Envelope { body: &vec![1; 65 << 20], ..plan.clone() }),
        Status::OUT_OF_RESOURCES
    );
}
