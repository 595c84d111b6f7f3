//! A stand-in PACS that writes whatever the demo's node sends into a folder.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::net::TcpListener;

use super::settings::{ANY_PORT, NODE_TITLE, ae_title};
use crate::formats::dicom::file::Envelope;
use crate::net::listener::{self, Door, Host, NotSaved, Origin};
use crate::store::write_durably;
use crate::system::platform;
use crate::system::settings::{AeTitle, Peer, Sender, Subnet};
use crate::system::stop::Stop;

struct StandIn {
    folder: PathBuf,
    title: AeTitle,
    node: Sender,
}

/// Runs until `stop`, and gives the address to send to.
pub async fn start(folder: PathBuf, stop: Stop) -> Result<Peer> {
    std::fs::create_dir_all(&folder)?;
    platform::make_owner_only(&folder)?;
    let listener = TcpListener::bind(ANY_PORT).await?;
    let address = listener.local_addr()?;

    let stand_in = StandIn {
        folder,
        title: ae_title("PACS")?,
        node: Sender {
            ae_title: ae_title(NODE_TITLE)?,
            from: vec![Subnet(address.ip().into())],
        },
    };
    let peer = Peer {
        ae_title: stand_in.title.clone(),
        address: address.to_string(),
        tls: None,
    };
    tokio::spawn(listener::serve(listener, None, Arc::new(stand_in), stop));
    Ok(peer)
}

impl Host for StandIn {
    fn door(&self) -> Door {
        Door {
            ae_title: self.title.clone(),
            senders: vec![self.node.clone()],
            archives: Vec::new(),
            idle_timeout: Duration::from_secs(60),
        }
    }

    fn wants(_: &Envelope) -> bool {
        true
    }

    fn save(&self, object: &Envelope, _: &Origin) -> Result<(), NotSaved> {
        let is_foreign = |letter: char| !letter.is_ascii_digit() && letter != '.';
        let name = object.sop_instance_uid.replace(is_foreign, "_");
        let path = self.folder.join(format!("{name}.dcm"));
        let file = object
            .to_file()
            .map_err(|error| NotSaved::Failed(error.to_string()))?;
        write_durably(&self.folder, &path, &file)
            .map_err(|error| NotSaved::Failed(error.to_string()))
    }
}
