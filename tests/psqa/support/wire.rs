//! Scripted DICOM peers, which can split, stall and misbehave as real tools will not on request.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dicom_ul::ServerAssociationOptions;
use dicom_ul::pdu::*;
use psqa::formats::dicom::dimse::{C_STORE, Command, Status};
use psqa::formats::dicom::file::Envelope;

pub struct Sender {
    pub stream: TcpStream,
}

pub fn value(is_command: bool, is_last: bool, data: &[u8]) -> PDataValue {
    PDataValue {
        presentation_context_id: 1,
        value_type: if is_command {
            PDataValueType::Command
        } else {
            PDataValueType::Data
        },
        is_last,
        data: data.into(),
    }
}

pub fn request(contexts: &[(&str, &str)], user_variables: Vec<UserVariableItem>) -> AssociationRQ {
    let context = |(index, (class, syntax)): (usize, &(&str, &str))| PresentationContextProposed {
        id: (2 * index + 1) as u8,
        abstract_syntax: class.to_string(),
        transfer_syntaxes: vec![syntax.to_string()],
    };
    AssociationRQ {
        protocol_version: 1,
        calling_ae_title: "ECLIPSE".into(),
        called_ae_title: "PSQA".into(),
        application_context_name: "1.2.840.10008.3.1.1.1".into(),
        presentation_contexts: contexts.iter().enumerate().map(context).collect(),
        user_variables,
    }
}

pub fn store_command(object: &Envelope) -> Vec<u8> {
    let (sop_class_uid, sop_instance_uid) = (
        object.sop_class_uid.clone(),
        object.sop_instance_uid.clone(),
    );
    Command {
        field: C_STORE,
        message_id: 7,
        sop_class_uid,
        sop_instance_uid,
        has_data_set: true,
        ..Command::default()
    }
    .to_bytes()
    .unwrap()
}

impl Sender {
    pub fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream
            .set_nodelay(true)
            .and_then(|()| stream.set_read_timeout(Some(Duration::from_secs(60))))
            .unwrap();
        Self { stream }
    }

    pub fn associate(port: u16, request: AssociationRQ) -> (Self, Pdu) {
        let mut sender = Self::connect(port);
        sender.send(Pdu::AssociationRQ(request));
        let answer = sender.receive();
        (sender, answer)
    }

    pub fn open_for(port: u16, object: &Envelope) -> Self {
        Self::associate(
            port,
            request(&[(&object.sop_class_uid, &object.transfer_syntax)], vec![]),
        )
        .0
    }

    pub fn send(&mut self, pdu: Pdu) {
        let mut bytes = Vec::new();
        write_pdu(&mut bytes, &pdu).unwrap();
        self.stream.write_all(&bytes).unwrap();
    }

    pub fn receive(&mut self) -> Pdu {
        let mut bytes = vec![0; 6];
        self.stream.read_exact(&mut bytes).unwrap();
        bytes.resize(
            6 + u32::from_be_bytes(bytes[2..6].try_into().unwrap()) as usize,
            0,
        );
        self.stream.read_exact(&mut bytes[6..]).unwrap();
        read_pdu(&bytes[..], MAXIMUM_PDU_SIZE, true)
            .unwrap()
            .unwrap()
    }

    /// The response, and the size of its largest fragment.
    pub fn response(&mut self) -> (Command, usize) {
        let mut values: Vec<PDataValue> = Vec::new();
        while !values.last().is_some_and(|value| value.is_last) {
            let Pdu::PData { data } = self.receive() else {
                panic!("no response")
            };
            values.extend(data);
        }
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.data.clone()).collect();
        (
            Command::parse(&bytes).unwrap(),
            values.iter().map(|value| value.data.len()).max().unwrap(),
        )
    }

    pub fn store(&mut self, object: &Envelope) -> Status {
        self.send(Pdu::PData {
            data: vec![value(true, true, &store_command(object))],
        });
        object.body.chunks(60_000).for_each(|chunk| {
            self.send(Pdu::PData {
                data: vec![value(false, false, chunk)],
            })
        });
        self.send(Pdu::PData {
            data: vec![value(false, true, &[])],
        });
        self.response().0.status.unwrap()
    }
}

/// Sends a file's data set byte for byte, however broken it is, and expects Success.
pub fn send(port: u16, file: &[u8]) {
    let object = Envelope::open(file).unwrap();
    assert_eq!(
        Sender::open_for(port, &object).store(&object),
        Status::SUCCESS
    );
}

/// Each data set that came, with its SOP class.
pub type Received = Arc<Mutex<Vec<(String, Vec<u8>)>>>;

/// A PACS that takes only `classes`, and answers with each status in turn and then with Success.
pub fn scripted_pacs(classes: &'static [&'static str], statuses: Vec<u16>) -> (u16, Received) {
    let mut statuses = statuses.into_iter();
    pacs_that_answers(classes, move |_| Some(Status(statuses.next().unwrap_or(0))))
}

/// A PACS that gives each data set the status that `answer` names, or aborts if it names none.
pub fn pacs_that_answers(
    classes: &'static [&'static str],
    mut answer: impl FnMut(&[u8]) -> Option<Status> + Send + 'static,
) -> (u16, Received) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, received) = (listener.local_addr().unwrap().port(), Received::default());
    let log = received.clone();
    let options = classes.iter().fold(
        ServerAssociationOptions::new().max_pdu_length(4096),
        |options, class| options.with_abstract_syntax(*class),
    );
    std::thread::spawn(move || {
        'associations: for mut association in listener
            .incoming()
            .filter_map(|stream| options.establish(stream.ok()?).ok())
        {
            let (mut command, mut body) = (Command::default(), Vec::new());
            while let Ok(Pdu::PData { data }) = association.receive() {
                for own in data {
                    if own.value_type == PDataValueType::Command {
                        command = Command::parse(&own.data).unwrap();
                        continue;
                    }
                    body.extend(&own.data);
                    if own.is_last {
                        let Some(status) = answer(&body) else {
                            let _ = association.abort();
                            continue 'associations;
                        };
                        log.lock()
                            .unwrap()
                            .push((command.sop_class_uid.clone(), std::mem::take(&mut body)));
                        let data = command.response(status, "").to_bytes().unwrap();
                        association
                            .send(&Pdu::PData {
                                data: vec![PDataValue {
                                    value_type: PDataValueType::Command,
                                    data,
                                    ..own
                                }],
                            })
                            .unwrap();
                    }
                }
            }
            let _ = association.send(&Pdu::ReleaseRP);
        }
    });
    (port, received)
}
