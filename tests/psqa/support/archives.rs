//! Archives that plans are fetched from: Orthanc, DCMTK's `dcmqrscp`, and a scripted one.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use dicom_dictionary_std::{tags, uids};
use dicom_ul::ServerAssociationOptions;
use dicom_ul::pdu::{PDataValue, PDataValueType, Pdu};
use psqa::domain::plan::Identity;
use psqa::formats::dicom::dataset::{Encoding, Item};
use psqa::formats::dicom::dimse::{C_FIND, C_STORE, Command, Status};
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::object::Attributes;
use psqa::formats::dicom::rtplan;
use psqa::net::sender::Association;
use serde_json::json;
use tempfile::TempDir;

use super::peers::{free_port, tool};
use super::wire::{self, Part};
use super::{Process, eventually, text};

pub const ARCHIVE_TITLE: &str = "PACS";

/// The settings of an archive called `pacs`.
pub fn archive(port: u16) -> String {
    format!(
        "[[archives]]\nname = 'pacs'\nae_title = '{ARCHIVE_TITLE}'\naddress = '127.0.0.1:{port}'\n"
    )
}

/// An AE title that an archive knows, with its port on loopback.
pub type KnownNode<'a> = (&'a str, u16);

/// Somebody else's archive, on a free port.
pub struct RealArchive {
    pub port: u16,
    _process: Process,
    _folder: TempDir,
}

impl RealArchive {
    pub fn orthanc(nodes: &[KnownNode]) -> Result<Self, String> {
        let folder = tempfile::tempdir().unwrap();
        let port = free_port();
        let mut settings = json!({
            "StorageDirectory": folder.path(),
            "IndexDirectory": folder.path(),
            "DicomAet": ARCHIVE_TITLE,
            "DicomPort": port,
            "DicomModalities": {},
            "HttpServerEnabled": false,
            "UnknownSopClassAccepted": true,
            "SyncStorageArea": false,
            "Plugins": [],
        });
        for (title, port) in nodes {
            settings["DicomModalities"][title] = json!([title, "127.0.0.1", port]);
        }
        let path = folder.path().join("orthanc.json");
        fs::write(&path, settings.to_string()).unwrap();

        let log = folder.path().join("log");
        let mut process = Process::start(tool("Orthanc")?.arg(&path).env("TCP_NODELAY", "1"), &log);
        process.wait_for(&log, "Orthanc has started");
        Ok(Self {
            port,
            _process: process,
            _folder: folder,
        })
    }

    /// It checks every identifier, and takes at most 500 studies.
    pub fn strict_dcmqrscp(nodes: &[KnownNode]) -> Result<Self, String> {
        let folder = tempfile::tempdir().unwrap();
        let port = free_port();
        let mut hosts = String::new();
        for (title, port) in nodes {
            hosts += &format!("{title} = ({title}, 127.0.0.1, {port})\n");
        }
        let settings = format!(
            "NetworkTCPPort = {port}\nMaxPDUSize = 16384\nMaxAssociations = 16\n\
             HostTable BEGIN\n{hosts}HostTable END\n\
             VendorTable BEGIN\nVendorTable END\n\
             AETable BEGIN\n{ARCHIVE_TITLE} {} RW (500, 1024mb) ANY\nAETable END\n",
            text(folder.path())
        );
        let path = folder.path().join("dcmqrscp.cfg");
        fs::write(&path, settings).unwrap();

        let mut command = tool("dcmqrscp")?;
        command
            .args([
                "--check-find",
                "--check-move",
                "--require-find",
                "--no-patient-root",
            ])
            .args(["--config", text(&path)])
            .env("TCP_NODELAY", "1");
        let process = Process::start(&mut command, &folder.path().join("log"));
        eventually("dcmqrscp", || TcpStream::connect(("127.0.0.1", port)).ok());
        Ok(Self {
            port,
            _process: process,
            _folder: folder,
        })
    }

    /// The files share a transfer syntax.
    pub fn load(&self, files: &[Vec<u8>]) {
        let objects: Vec<Envelope> = files
            .iter()
            .map(|file| Envelope::open(file).unwrap())
            .collect();
        let syntax = [objects[0].transfer_syntax.as_str()];
        let mut offers: Vec<(&str, &[&str])> = objects
            .iter()
            .map(|object| (object.sop_class_uid.as_str(), &syntax[..]))
            .collect();
        offers.sort();
        offers.dedup();

        let title = "LOADER".to_string().try_into().unwrap();
        let peer = format!("{ARCHIVE_TITLE}@127.0.0.1:{}", self.port)
            .parse()
            .unwrap();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut association = Association::open(&title, &peer, &offers).await.unwrap();
            for object in &objects {
                let storing =
                    association.store(&object.sop_class_uid, &object.sop_instance_uid, object.body);
                assert_eq!(storing.await.unwrap().status, Status::SUCCESS);
            }
            association.release().await;
        });
    }
}

/// Stores a file at the node under this title, with this Move Originator if it is not empty.
pub fn store_as(title: &str, originator: &str, port: u16, file: &[u8]) -> Status {
    let object = Envelope::open(file).unwrap();
    let mut request = wire::request(&[(&object.sop_class_uid, &object.transfer_syntax)], vec![]);
    request.calling_ae_title = title.into();
    let (mut sender, _) = wire::Sender::associate(port, request);
    let command = Command {
        field: C_STORE,
        sop_class_uid: object.sop_class_uid.clone(),
        sop_instance_uid: object.sop_instance_uid.clone(),
        has_data_set: true,
        move_originator: originator.into(),
        ..Command::default()
    };
    let mut send = |part, bytes: &[u8]| {
        let data = vec![wire::fragment(part, bytes)];
        sender.send(Pdu::PData { data });
    };
    send(Part::CommandEnd, &command.to_bytes().unwrap());
    for chunk in object.body.chunks(60_000) {
        send(Part::Data, chunk);
    }
    send(Part::DataEnd, &[]);
    let status = sender.response().command.status.unwrap();
    sender.send(Pdu::ReleaseRQ);
    sender.receive();
    status
}

/// An archive that misbehaves on request. It is careless too: a query for any patient gets every
/// study, and all the answers to a query share one PDU.
pub struct ScriptedArchive {
    pub port: u16,
    /// The UIDs of each C-MOVE so far.
    pub moves: Arc<Mutex<Vec<Vec<String>>>>,
}

impl ScriptedArchive {
    /// `on_move` gets the files that a C-MOVE asks for. It sends what it likes, and gives the final
    /// status, or None to drop the connection.
    pub fn start(
        files: &[Vec<u8>],
        mut on_move: impl FnMut(&[&[u8]]) -> Option<Status> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let archive = Self {
            port: listener.local_addr().unwrap().port(),
            moves: Arc::default(),
        };
        let moves = archive.moves.clone();
        let plans: Vec<(Identity, Vec<u8>)> = files
            .iter()
            .map(|file| (rtplan::read_identity(file), file.clone()))
            .collect();

        let mut respond = move |command: &Command, keys: &Item| {
            if command.field == C_FIND {
                return Some((answers(&plans, keys), Status::SUCCESS));
            }
            let uids: Vec<String> = keys
                .code(tags::SOP_INSTANCE_UID)
                .split('\\')
                .map(String::from)
                .collect();
            let asked = plans
                .iter()
                .filter(|(plan, _)| uids.contains(&plan.sop_instance_uid));
            let files: Vec<&[u8]> = asked.map(|(_, file)| file.as_slice()).collect();
            moves.lock().unwrap().push(uids);
            Some((Vec::new(), on_move(&files)?))
        };
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                serve(stream.unwrap(), &mut respond);
            }
        });
        archive
    }

    pub fn plans_asked_for(&self) -> usize {
        self.moves.lock().unwrap().iter().map(Vec::len).sum()
    }
}

fn answers(plans: &[(Identity, Vec<u8>)], keys: &Item) -> Vec<Vec<u8>> {
    let mut answers = Vec::new();
    for (plan, _) in plans {
        let answer = Attributes::default();
        let answer = match keys.code(tags::QUERY_RETRIEVE_LEVEL).as_str() {
            "STUDY" => answer
                .text(tags::PATIENT_ID, &plan.patient_id)
                .text(tags::STUDY_INSTANCE_UID, &plan.study_instance_uid),
            "SERIES" if keys.code(tags::STUDY_INSTANCE_UID) == plan.study_instance_uid => answer
                .text(tags::MODALITY, "RTPLAN")
                .text(tags::SERIES_INSTANCE_UID, &plan.series_instance_uid),
            "IMAGE" if keys.code(tags::SERIES_INSTANCE_UID) == plan.series_instance_uid => {
                answer.text(tags::SOP_INSTANCE_UID, &plan.sop_instance_uid)
            }
            _ => continue,
        };
        answers.push(answer.to_data_set(uids::IMPLICIT_VR_LITTLE_ENDIAN).unwrap());
    }
    answers
}

/// The answers, and the final status.
type Responses = (Vec<Vec<u8>>, Status);

/// None once the association has ended.
fn serve(
    stream: TcpStream,
    respond: &mut impl FnMut(&Command, &Item) -> Option<Responses>,
) -> Option<()> {
    let mut association = ServerAssociationOptions::new()
        .with_abstract_syntax(uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_FIND)
        .with_abstract_syntax(uids::STUDY_ROOT_QUERY_RETRIEVE_INFORMATION_MODEL_MOVE)
        .with_transfer_syntax(uids::IMPLICIT_VR_LITTLE_ENDIAN)
        .establish(stream)
        .ok()?;
    loop {
        let Pdu::PData { data: command } = association.receive().ok()? else {
            return association.send(&Pdu::ReleaseRP).ok();
        };
        let Pdu::PData { data: keys } = association.receive().ok()? else {
            return None;
        };
        let request = Command::parse(&command[0].data).unwrap();
        let (answers, status) = respond(
            &request,
            &Item::parse(&keys[0].data, Encoding::ImplicitLittle).unwrap(),
        )?;

        let value = |value_type, data| PDataValue {
            presentation_context_id: command[0].presentation_context_id,
            value_type,
            is_last: true,
            data,
        };
        let pending = Command {
            has_data_set: true,
            ..request.response(Status(0xFF00), "")
        };
        let mut data = Vec::new();
        for answer in answers {
            data.push(value(PDataValueType::Command, pending.to_bytes().unwrap()));
            data.push(value(PDataValueType::Data, answer));
        }
        data.push(value(
            PDataValueType::Command,
            request.response(status, "").to_bytes().unwrap(),
        ));
        association.send(&Pdu::PData { data }).ok()?;
    }
}
