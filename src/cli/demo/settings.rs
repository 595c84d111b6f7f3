//! The demo's settings file, and the titles and addresses of those who take part.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use toml::{Table, toml};

use crate::learn::simulate::Site;
use crate::system::settings::{AeTitle, Peer};

/// On loopback; the system chooses the port.
pub const ANY_PORT: &str = "127.0.0.1:0";
pub const NODE_TITLE: &str = "PSQA";
/// The title under which the demo sends its plans.
pub const SENDER_TITLE: &str = "ECLIPSE";

const FIRST_LINE: &str = "# Written by `psqa demo`, for its SIMULATED clinic. No plan is drawn at \
                          random, so every run shows the same.";

pub fn ae_title(title: &str) -> Result<AeTitle> {
    AeTitle::try_from(title.to_string()).map_err(anyhow::Error::msg)
}

/// It is written again as the demo adds destinations and learns its ports.
pub struct SettingsFile<'a> {
    pub path: PathBuf,
    /// The node's address.
    pub listen: String,
    /// The console's address, if there is to be one.
    pub console: Option<String>,
    site: &'a Site,
    destinations: Vec<Table>,
}

impl<'a> SettingsFile<'a> {
    pub fn new(path: PathBuf, site: &'a Site) -> Self {
        Self {
            path,
            listen: ANY_PORT.into(),
            console: None,
            site,
            destinations: Vec::new(),
        }
    }

    pub fn add_destination(&mut self, name: &str, peer: &Peer) {
        let title = peer.ae_title.as_str();
        let address = peer.address.as_str();
        self.destinations.push(toml! {
            name = name
            kind = "dicom"
            ae_title = title
            address = address
            formats = ["sr"]
        });
    }

    pub fn write(&self) -> Result<()> {
        let listen = self.listen.as_str();
        let machine = self.site.machine.as_str();
        let profile = self.site.profile.as_str();
        let mut table = toml! {
            data_dir = "data"
            node = { ae_title = NODE_TITLE, listen = listen }
            machines = [{ name = machine, profile = profile }]
            qa = { sample_share = 0.0 }
        };
        if let Some(listen) = self.console.as_deref() {
            table.insert("web".into(), toml! { listen = listen }.into());
        }
        // The other two are the default titles of DCMTK's and pynetdicom's senders.
        let senders = [SENDER_TITLE, "STORESCU", "PYNETDICOM"].map(sender);
        table.insert("senders".into(), Vec::from(senders).into());
        table.insert("destinations".into(), self.destinations.clone().into());

        let text = format!("{FIRST_LINE}\n{}", toml::to_string(&table)?);
        Ok(fs::write(&self.path, text)?)
    }
}

fn sender(title: &str) -> Table {
    toml! {
        ae_title = title
        from = ["127.0.0.1/32"]
    }
}
