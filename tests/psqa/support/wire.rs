//! Scripted DICOM peers, which can split, stall and misbehave as real tools will not on request.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{mem, thread};

use dicom_ul::pdu::{
    AssociationRQ, MAXIMUM_PDU_SIZE, PDataValue, PDataValueType, Pdu, PresentationContextProposed,
    UserVariableItem, read_pdu, write_pdu,
};
use dicom_ul::{ServerAssociation, ServerAssociationOptions};
use psqa::formats::dicom::dimse::{C_STORE, Command, Status};
use psqa::formats::dicom::file::Envelope;

/// A PDU starts with its type, a reserved byte, and four bytes with the length of the rest.
const HEADER_BYTES: usize = 6;

/// Which fragment of a message this is.
#[derive(Clone, Copy)]
pub enum Part {
    /// More of the command follows.
    Command,
    CommandEnd,
    /// More of the data set follows.
    Data,
    DataEnd,
}

/// A fragment of a message in the first presentation context.
pub fn fragment(part: Part, bytes: &[u8]) -> PDataValue {
    PDataValue {
        presentation_context_id: 1,
        value_type: match part {
            Part::Command | Part::CommandEnd => PDataValueType::Command,
            Part::Data | Part::DataEnd => PDataValueType::Data,
        },
        is_last: matches!(part, Part::CommandEnd | Part::DataEnd),
        data: bytes.into(),
    }
}

/// From ECLIPSE to PSQA. Each context is a SOP class with one transfer syntax.
pub fn request(contexts: &[(&str, &str)], user_variables: Vec<UserVariableItem>) -> AssociationRQ {
    let mut presentation_contexts = Vec::new();
    for (index, (class, syntax)) in contexts.iter().enumerate() {
        presentation_contexts.push(PresentationContextProposed {
            id: (2 * index + 1) as u8,
            abstract_syntax: class.to_string(),
            transfer_syntaxes: vec![syntax.to_string()],
        });
    }
    AssociationRQ {
        protocol_version: 1,
        calling_ae_title: "ECLIPSE".into(),
        called_ae_title: "PSQA".into(),
        application_context_name: "1.2.840.10008.3.1.1.1".into(),
        presentation_contexts,
        user_variables,
    }
}

/// The C-STORE request that announces this object.
pub fn store_command(object: &Envelope) -> Vec<u8> {
    let command = Command {
        field: C_STORE,
        message_id: 7,
        sop_class_uid: object.sop_class_uid.clone(),
        sop_instance_uid: object.sop_instance_uid.clone(),
        has_data_set: true,
        ..Command::default()
    };
    command.to_bytes().unwrap()
}

/// A connection to the node, over which a test sends PDU by PDU.
pub struct Sender {
    pub stream: TcpStream,
}

pub struct Response {
    pub command: Command,
    pub largest_fragment_bytes: usize,
}

impl Sender {
    pub fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_nodelay(true).unwrap();
        let patience = Duration::from_secs(60);
        stream.set_read_timeout(Some(patience)).unwrap();
        Self { stream }
    }

    /// Gives the node's answer too.
    pub fn associate(port: u16, request: AssociationRQ) -> (Self, Pdu) {
        let mut sender = Self::connect(port);
        sender.send(Pdu::AssociationRQ(request));
        let answer = sender.receive();
        (sender, answer)
    }

    /// Opens an association for this object's SOP class and transfer syntax.
    pub fn open_for(port: u16, object: &Envelope) -> Self {
        let request = request(&[(&object.sop_class_uid, &object.transfer_syntax)], vec![]);
        let (sender, _) = Self::associate(port, request);
        sender
    }

    pub fn send(&mut self, pdu: Pdu) {
        let mut bytes = Vec::new();
        write_pdu(&mut bytes, &pdu).unwrap();
        self.stream.write_all(&bytes).unwrap();
    }

    fn send_fragment(&mut self, part: Part, bytes: &[u8]) {
        let data = vec![fragment(part, bytes)];
        self.send(Pdu::PData { data });
    }

    pub fn receive(&mut self) -> Pdu {
        let mut bytes = vec![0; HEADER_BYTES];
        self.stream.read_exact(&mut bytes).unwrap();
        let length = u32::from_be_bytes(bytes[2..].try_into().unwrap()) as usize;
        bytes.resize(HEADER_BYTES + length, 0);
        self.stream.read_exact(&mut bytes[HEADER_BYTES..]).unwrap();
        read_pdu(&bytes[..], MAXIMUM_PDU_SIZE, true)
            .unwrap()
            .unwrap()
    }

    pub fn response(&mut self) -> Response {
        let mut fragments: Vec<PDataValue> = Vec::new();
        while !fragments.last().is_some_and(|fragment| fragment.is_last) {
            let Pdu::PData { data } = self.receive() else {
                panic!("no response")
            };
            fragments.extend(data);
        }
        let pieces: Vec<Vec<u8>> = fragments.into_iter().map(|piece| piece.data).collect();
        Response {
            command: Command::parse(&pieces.concat()).unwrap(),
            largest_fragment_bytes: pieces.iter().map(Vec::len).max().unwrap(),
        }
    }

    pub fn store(&mut self, object: &Envelope) -> Status {
        self.send_fragment(Part::CommandEnd, &store_command(object));
        for chunk in object.body.chunks(60_000) {
            self.send_fragment(Part::Data, chunk);
        }
        self.send_fragment(Part::DataEnd, &[]);
        self.response().command.status.unwrap()
    }
}

/// The object's data set, followed by this much Data Set Trailing Padding.
pub fn padded(object: &Envelope, bytes: usize) -> Vec<u8> {
    let mut body = [object.body, b"\xFC\xFF\xFC\xFF"].concat();
    if object.transfer_syntax != dicom_dictionary_std::uids::IMPLICIT_VR_LITTLE_ENDIAN {
        body.extend(b"OB\0\0");
    }
    body.extend((bytes as u32).to_le_bytes());
    body.resize(body.len() + bytes, 0);
    body
}

/// Sends a file's data set byte for byte, however broken it is, and expects Success.
pub fn send(port: u16, file: &[u8]) {
    let object = Envelope::open(file).unwrap();
    let status = Sender::open_for(port, &object).store(&object);
    assert_eq!(status, Status::SUCCESS);
}

/// The SOP class and the data set of each object that a PACS has answered.
pub type Received = Arc<Mutex<Vec<(String, Vec<u8>)>>>;

/// A PACS that takes only `classes`, and answers with each status in turn and then with Success.
/// Gives its port.
pub fn scripted_pacs(classes: &'static [&'static str], statuses: Vec<u16>) -> (u16, Received) {
    let mut statuses = statuses.into_iter();
    pacs_that_answers(classes, move |_| Some(Status(statuses.next().unwrap_or(0))))
}

/// A PACS that gives each data set the status that `answer` names, or aborts if it names none.
/// Gives its port.
pub fn pacs_that_answers(
    classes: &'static [&'static str],
    mut answer: impl FnMut(&[u8]) -> Option<Status> + Send + 'static,
) -> (u16, Received) {
    let mut options = ServerAssociationOptions::new().max_pdu_length(4096);
    for class in classes {
        options = options.with_abstract_syntax(*class);
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let received = Received::default();

    let log = received.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            if let Ok(association) = options.establish(stream) {
                answer_association(association, &mut answer, &log);
            }
        }
    });
    (port, received)
}

fn answer_association(
    mut association: ServerAssociation<TcpStream>,
    answer: &mut impl FnMut(&[u8]) -> Option<Status>,
    received: &Received,
) {
    let mut command = Command::default();
    let mut data_set = Vec::new();
    while let Ok(Pdu::PData { data: fragments }) = association.receive() {
        for fragment in fragments {
            if fragment.value_type == PDataValueType::Command {
                command = Command::parse(&fragment.data).unwrap();
                continue;
            }
            data_set.extend(&fragment.data);
            if !fragment.is_last {
                continue;
            }

            let Some(status) = answer(&data_set) else {
                let _ = association.abort();
                return;
            };
            let object = (command.sop_class_uid.clone(), mem::take(&mut data_set));
            received.lock().unwrap().push(object);
            let data = vec![PDataValue {
                value_type: PDataValueType::Command,
                data: command.response(status, "").to_bytes().unwrap(),
                ..fragment
            }];
            association.send(&Pdu::PData { data }).unwrap();
        }
    }
    let _ = association.send(&Pdu::ReleaseRP);
}
