//! A stand-in PACS that writes whatever the demo's node sends into a folder.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::net::TcpListener;

use crate::formats::dicom::file::Envelope;
use crate::net::scp::{self, Door, Host};
use crate::store::write_durably;
use crate::system::platform;
use crate::system::settings::{AeTitle, Peer, Sender, Subnet};
use crate::system::stop::Stop;

struct StandIn {
    folder: PathBuf,
    title: AeTitle,
    node: Sender,
}

pub async fn start(folder: PathBuf, stop: Stop) -> Result<Peer> {
    std::fs::create_dir_all(&folder).and_then(|()| platform::make_owner_only(&folder))?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let [title, node_title] = ["PACS", "PSQA"]
        .map(|title| AeTitle::try_from(title.to_string()).map_err(anyhow::Error::msg));
    let stand_in = StandIn {
        folder,
        title: title?,
        node: Sender {
            ae_title: node_title?,
            from: vec![Subnet(address.ip().into())],
        },
    };
    let peer = Peer {
        ae_title: stand_in.title.clone(),
        address: address.to_string(),
        tls: None,
    };
    tokio::spawn(scp::serve(listener, None, Arc::new(stand_in), stop));
    Ok(peer)
}

impl Host for StandIn {
    fn door(&self) -> Door {
        Door {
            ae_title: self.title.clone(),
            senders: vec![self.node.clone()],
            idle_timeout: Duration::from_secs(60),
        }
    }

    fn wants(_: &Envelope) -> bool {
        true
    }

    fn save(&self, object: &Envelope, _: &str) -> Result<(), String> {
        let name = object
            .sop_instance_uid
            .replace(|c: char| !c.is_ascii_digit() && c != '.', "_");
        let file = object.to_file().map_err(|error| error.to_string())?;
        write_durably(
            &self.folder,
            &self.folder.join(format!("{name}.dcm")),
            &file,
        )
        .map_err(|error| error.to_string())
    }
}
