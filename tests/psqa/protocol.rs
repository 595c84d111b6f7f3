//! Faults that other DICOM nodes have shipped, and peers that misbehave.

use std::io::{Read, Write};

use dicom_dictionary_std::uids::{
    CT_IMAGE_STORAGE, DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN, IMPLICIT_VR_LITTLE_ENDIAN,
    JPEG_BASELINE8_BIT, RT_PLAN_STORAGE, STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_FIND,
};
use dicom_ul::pdu::{
    AbortRQSource, Pdu, PresentationContextResultReason, RequestorRoles, UserVariableItem,
};
use psqa::domain::plan::Beam;
use psqa::formats::dicom::dimse::{C_CANCEL, Command, Status};
use psqa::formats::dicom::file::Envelope;

use crate::need;
use crate::support::certificates::Certificates;
use crate::support::peers::{Pacs, destination, free_port, storescu};
use crate::support::wire::{Part, Response, Sender, fragment, request, send, store_command};
use crate::support::{
    CAPS, Install, SENDER, codes, eventually, example, in_project, patched, text,
};

#[test]
fn a_command_may_be_split_and_share_a_pdu_with_its_data() {
    let (install, file) = (Install::new(""), example("simple", |_, _| {}));
    let (node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let command = store_command(&plan);
    for (limit, largest) in [(40, 34), (0, 200)] {
        let (mut sender, _) = Sender::associate(
            node.port,
            request(
                &[(RT_PLAN_STORAGE, IMPLICIT_VR_LITTLE_ENDIAN)],
                vec![UserVariableItem::MaxLength(limit)],
            ),
        );
        sender.send(Pdu::PData {
            data: vec![fragment(Part::Command, &command[..11])],
        });
        sender.send(Pdu::PData {
            data: vec![
                fragment(Part::CommandEnd, &command[11..]),
                fragment(Part::Data, &plan.body[..3]),
                fragment(Part::DataEnd, &plan.body[3..]),
            ],
        });
        let Response {
            command: response,
            largest_fragment_bytes,
        } = sender.response();
        assert_eq!(
            (
                response.status,
                response.message_id,
                &response.sop_instance_uid
            ),
            (Some(Status::SUCCESS), 7, &plan.sop_instance_uid)
        );
        assert!(
            largest_fragment_bytes <= largest && largest_fragment_bytes > largest / 2,
            "{largest_fragment_bytes}"
        );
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
        (
            STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_FIND,
            IMPLICIT_VR_LITTLE_ENDIAN,
        ),
        ("1.2.3.999", "1.2.3.998"),
        (RT_PLAN_STORAGE, DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN),
    ];
    let role = |scp| {
        UserVariableItem::ScuScpRoleSelectionSubItem(
            RT_PLAN_STORAGE.into(),
            RequestorRoles { scu: true, scp },
        )
    };
    let mut asked = request(
        &contexts,
        vec![role(true), UserVariableItem::Unknown(0x77, vec![0; 40_000])],
    );
    asked.calling_ae_title = "ECLIPSE\0\0\0".into();
    let (_, Pdu::AssociationAC(answer)) = Sender::associate(node.port, asked) else {
        panic!("refused")
    };
    use PresentationContextResultReason::{
        AbstractSyntaxNotSupported, Acceptance, TransferSyntaxesNotSupported,
    };
    let reasons: Vec<_> = answer
        .presentation_contexts
        .into_iter()
        .map(|context| context.reason)
        .collect();
    assert_eq!(
        reasons,
        [
            TransferSyntaxesNotSupported,
            Acceptance,
            AbstractSyntaxNotSupported,
            Acceptance,
            Acceptance
        ]
    );
    assert!(answer.user_variables.contains(&role(false)));
}

#[test]
fn peers_that_stall_abort_or_talk_nonsense_leave_nothing_and_keep_nobody_out() {
    let (install, file) = (Install::empty(), example("simple", |_, _| {}));
    install.write(
        "psqa.toml",
        format!("data_dir = 'data'\n[node]\nidle_timeout_s = 1\n{SENDER}"),
    );
    let (node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let _silent: Vec<Sender> = (0..300).map(|_| Sender::connect(node.port)).collect();
    let half_sent = || {
        let mut sender = Sender::open_for(node.port, &plan);
        sender.send(Pdu::PData {
            data: vec![
                fragment(Part::CommandEnd, &store_command(&plan)),
                fragment(Part::Data, &plan.body[..5000]),
            ],
        });
        sender
    };
    half_sent().send(Pdu::AbortRQ {
        source: AbortRQSource::ServiceUser,
    });
    assert!(matches!(half_sent().receive(), Pdu::AbortRQ { .. }));
    for out_of_turn in [Pdu::ReleaseRQ, Pdu::PData { data: vec![] }] {
        let mut sender = half_sent();
        sender.send(out_of_turn);
        assert!(matches!(sender.receive(), Pdu::AbortRQ { .. }));
    }
    let mut trickle = half_sent();
    eventually("the trickle to be cut off", || {
        trickle.send(Pdu::PData {
            data: vec![fragment(Part::Data, b"..")],
        });
        install
            .read("node.log")
            .contains("too long over one object")
            .then_some(())
    });
    for nonsense in [
        &b"GET / HTTP/1.1\r\n\r\n"[..],
        b"\x01\x00\xFF\xFF\xFF\xFF",
        b"\x01\x00\x00\x00\x00\x02ab",
    ] {
        let (mut stream, mut answer) = (Sender::connect(node.port).stream, [0; 1]);
        stream
            .write_all(nonsense)
            .and_then(|()| stream.read_exact(&mut answer))
            .unwrap();
        assert_eq!(answer, [7], "an A-ABORT");
    }
    assert!(install.list("plans list").is_empty());
    send(node.port, &file);
    assert_eq!(install.settled().len(), 1);
}

#[test]
fn hostile_plans_are_reported_under_their_patient_within_caps_on_memory_and_time() {
    let (install, file) = (Install::new(""), example("simple", |_, _| {}));
    let (node, plan) = (install.serve_after(CAPS), Envelope::open(&file).unwrap());
    let nested = b"\xE1\x7F\x10\x10\xFF\xFF\xFF\xFF\xFE\xFF\x00\xE0\xFF\xFF\xFF\xFF".repeat(10_000);
    for (tail, code) in [
        (&nested[..], "over_limit"),
        (b"\xE1\x7F\x10\x10\xF0\xFF\xFF\xFF", "damaged_file"),
    ] {
        send(node.port, &[&file, tail].concat());
        let listed = install.settled().pop().unwrap();
        assert_eq!(
            (codes(&listed), listed["patient_id"].as_str()),
            (vec![code], Some("SIM0-00001"))
        );
    }
    let many_beams = example("simple", |_, plan| {
        let beams = &mut plan.groups[0].beams;
        *beams = (1..=501)
            .map(|number| Beam {
                number,
                ..beams[0].clone()
            })
            .collect();
    });
    let many_points = example("simple", |_, plan| {
        let points = &mut plan.groups[0].beams[0].control_points;
        points.resize(20_001, points.last().unwrap().clone());
    });
    let mut not_a_number = example("simple", |_, plan| {
        std::sync::Arc::make_mut(&mut plan.groups[0].beams[0].control_points[1].leaves_mm[0])[0] =
            -123.25
    });
    not_a_number = patched(&not_a_number, "-123.25", "    NaN");
    for (file, saying) in [
        (many_beams, "limit of 500"),
        (many_points, "limit of 20000"),
        (not_a_number, "not hold valid numbers"),
    ] {
        send(node.port, &file);
        let listed = install.settled().pop().unwrap();
        assert!(
            listed["verdict"] == "not_assessed" && listed["reasons"].to_string().contains(saying),
            "{listed}"
        );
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
    assert_eq!(
        codes(&install.settled().pop().unwrap()),
        ["over_limit", "no_patient_id"]
    );
    assert_eq!(
        Sender::open_for(node.port, &plan).store(&Envelope {
            body: &vec![1; 65 << 20],
            ..plan.clone()
        }),
        Status::OUT_OF_RESOURCES
    );
}

#[test]
fn over_tls_a_plan_comes_from_dcmtk_and_its_report_goes_back() {
    let install = Install::empty();
    let names = [
        "ca.pem",
        "own.pem",
        "own.key",
        "other-ca.pem",
        "other.pem",
        "other.key",
    ];
    let pems = [Certificates::new(), Certificates::new()]
        .map(|set| [set.authority, set.certificate, set.key])
        .concat();
    let files: Vec<_> = names
        .iter()
        .zip(pems)
        .map(|(name, pem)| install.write(name, pem))
        .collect();
    let as_peer = |own: usize| {
        [
            "+tls",
            text(&files[own + 1]),
            text(&files[own]),
            "+cf",
            text(&files[0]),
        ]
    };
    let (port, own) = (
        free_port(),
        "tls_certificate = 'own.pem'\ntls_key = 'own.key'\n",
    );
    let pacs = need!(Pacs::start(port, &as_peer(1)));
    let settings = |trusted: &str| {
        format!(
            "data_dir = 'data'\n\
             [node]\n\
             {own}tls_ca_file = 'ca.pem'\n\
             {SENDER}{}{own}tls_ca_file = '{trusted}'",
            destination("pacs", port)
        )
    };
    install.write("psqa.toml", settings("other-ca.pem"));
    install.run("check").fails(1, "certificate");
    install.write("psqa.toml", settings("ca.pem"));
    let (node, plan) = (install.serve(), [in_project("testdata/simple.dcm")]);
    for stranger in [&[][..], &as_peer(4), &["+tla", "+cf", text(&files[0])]] {
        assert_ne!(
            need!(storescu(node.port, stranger, &plan)).code,
            0,
            "{stranger:?}"
        );
    }
    need!(storescu(node.port, &as_peer(1), &plan)).ok();
    assert_eq!((install.settled().len(), pacs.files().len()), (1, 1));
}

#[test]
fn a_cancel_gets_no_response() {
    let (install, file) = (Install::new(""), example("simple", |_, _| {}));
    let (node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let (mut sender, cancel) = (
        Sender::open_for(node.port, &plan),
        Command {
            field: C_CANCEL,
            ..Command::default()
        },
    );
    sender.send(Pdu::PData {
        data: vec![fragment(Part::CommandEnd, &cancel.to_bytes().unwrap())],
    });
    assert_eq!(sender.store(&plan), Status::SUCCESS);
}

/// PS3.8 table 9-18 makes that field not significant.
#[test]
fn a_pacs_may_omit_the_syntax_of_a_context_that_it_refuses() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let install = Install::new(&destination("pacs", listener.local_addr().unwrap().port()));
    std::thread::spawn(move || {
        let mut pacs = Sender {
            stream: listener.accept().unwrap().0,
        };
        pacs.receive();
        let item = |kind: u8, value: &[u8]| [&[kind, 0, 0, value.len() as u8], value].concat();
        let accepted = [
            &[1, 0, 0, 0],
            &item(0x40, IMPLICIT_VR_LITTLE_ENDIAN.as_bytes())[..],
        ]
        .concat();
        let items = [
            item(0x10, b"1.2.840.10008.3.1.1.1"),
            item(0x21, &accepted),
            item(0x21, &[3, 0, 3, 0]),
            item(0x50, &item(0x51, &[0; 4])),
        ];
        let body = [&[0, 1, 0, 0][..], &[b' '; 32], &[0; 32], &items.concat()].concat();
        pacs.stream
            .write_all(&[&[2, 0][..], &(body.len() as u32).to_be_bytes(), &body].concat())
            .unwrap();
        pacs.receive();
    });
    assert!(
        install
            .run("check")
            .ok()
            .contains("accepted as Enhanced SR")
    );
}
