//! `init`: the settings file of a new installation, and the console's certificate.

use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Component, Path, PathBuf, absolute};

use anyhow::{Context as _, Result, bail};
use clap::Args;

use super::exit::{Exit, UsageError};
use super::output::say;
use crate::system::settings::editing::{Document, Entry, Section, Value, create_private};
use crate::system::settings::{ANNOTATED, Settings};
use crate::system::tls::{SelfSigned, TlsFiles};
use crate::system::{clock, platform};

const CERTIFICATE_FILE: &str = "console.pem";
const KEY_FILE: &str = "console.key";

#[derive(Args)]
pub struct Init {
    dir: PathBuf,
    /// Where the node takes DICOM, such as 0.0.0.0:11112 [default: 127.0.0.1:11112]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// Where the web console listens, such as 0.0.0.0:8443; beyond loopback it needs a certificate
    #[arg(long, value_name = "IP:PORT")]
    console: Option<SocketAddr>,
    /// Make a certificate for the console, of which browsers warn until told to trust it
    #[arg(long, requires = "console", conflicts_with_all = ["certificate", "key"])]
    self_signed: bool,
    /// A further name or address by which browsers reach this server; may be repeated
    #[arg(long, value_name = "NAME", requires = "self_signed")]
    host: Vec<String>,
    /// The console's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["console", "key"])]
    certificate: Option<PathBuf>,
    /// That certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// A folder under which admins may set folders and files in the console; may be repeated
    #[arg(long, value_name = "DIR", requires = "console")]
    root: Vec<PathBuf>,
    /// Where plans and results are kept [default: DIR/data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl Init {
    /// All is checked before anything is written, so that a mistake leaves nothing to clear away.
    pub fn run(self) -> Result<Exit> {
        let path = self.dir.join("psqa.toml");
        let shown = path.display();
        let text = self.settings_text()?;
        if self.console.is_some() {
            Settings::of_text(&text, &path).map_err(|error| UsageError(error.problem().into()))?;
        }
        let certificate = self.new_certificate()?;
        let cannot_write = || format!("cannot write {shown} (an existing file is never replaced)");
        if path.symlink_metadata().is_ok() {
            bail!(cannot_write());
        }

        fs::create_dir_all(&self.dir).with_context(cannot_write)?;
        if let Some(certificate) = certificate {
            write_certificate(&self.dir, &certificate)?;
        }
        create(&path, &text).with_context(cannot_write)?;
        say(match self.console {
            None => format!(
                "Wrote {shown}. Add your senders, machines and destinations, then run: psqa check \
                 --config {shown}"
            ),
            Some(_) => format!(
                "Wrote {shown}. When the node starts, it prints the link for the first admin: \
                 psqa serve --config {shown}"
            ),
        })?;
        Ok(Exit::Done)
    }

    fn settings_text(&self) -> Result<String> {
        let mut file = Document::new(ANNOTATED);
        if let Some(data_dir) = &self.data_dir {
            file.replace_top_value("data_dir", &Value::Text(full_path(data_dir)?))?;
        }
        if let Some(listen) = self.listen {
            let node = file.entries("node")?.remove(0);
            file.replace_table("node", &node.with("listen", Value::text(listen)))?;
        }
        if let Some(listen) = self.console {
            file.replace_table("web", &self.web_table(listen)?)?;
            // Real senders are added in the console, where the example would pass for one.
            file.comment_out(Section::Senders.key(), 0)?;
        }
        Ok(file.to_string())
    }

    fn web_table(&self, listen: SocketAddr) -> Result<Entry> {
        let mut web = Entry::default().with("listen", Value::text(listen));
        if let Some([certificate, key]) = self.certificate_files(listen)? {
            web.set("tls_certificate", Value::Text(certificate));
            web.set("tls_key", Value::Text(key));
        }
        if !self.root.is_empty() {
            let roots = self.root.iter().map(|root| full_path(root));
            web.set("folder_roots", Value::List(roots.collect::<Result<_>>()?));
        }
        Ok(web)
    }

    /// The certificate and its key, as the settings are to name them.
    fn certificate_files(&self, listen: SocketAddr) -> Result<Option<[String; 2]>> {
        if let (Some(certificate), Some(key)) = (&self.certificate, &self.key) {
            let given = TlsFiles {
                own: Some([certificate.clone(), key.clone()]),
                authority: None,
            };
            given.for_listening().map_err(UsageError)?;
            Ok(Some([full_path(certificate)?, full_path(key)?]))
        } else if self.self_signed {
            Ok(Some([CERTIFICATE_FILE.into(), KEY_FILE.into()]))
        } else if listen.ip().is_loopback() {
            Ok(None)
        } else {
            bail!(UsageError(format!(
                "a console on {listen} needs a certificate: add --self-signed, or --certificate \
                 and --key"
            )))
        }
    }

    fn new_certificate(&self) -> Result<Option<SelfSigned>> {
        let Some(console) = self.console.filter(|_| self.self_signed) else {
            return Ok(None);
        };
        let mut hosts = self.host.clone();
        let reachable = platform::reachable_host(console.ip());
        for usual in [reachable.as_str(), "localhost", "127.0.0.1"] {
            if !hosts.iter().any(|host| host == usual) {
                hosts.push(usual.into());
            }
        }
        let certificate = SelfSigned::new(&hosts, clock::now().date_naive());
        let certificate = certificate.map_err(|error| UsageError(format!("--host: {error}")))?;
        Ok(Some(certificate))
    }
}

fn write_certificate(folder: &Path, certificate: &SelfSigned) -> Result<()> {
    let (public, private) = (folder.join(CERTIFICATE_FILE), folder.join(KEY_FILE));
    for path in [&public, &private] {
        if path.symlink_metadata().is_ok() {
            let shown = path.display();
            bail!("{shown} exists, and is never replaced; name it with --certificate and --key");
        }
    }
    create_private(&absolute(&private)?, &certificate.key_pem)
        .and_then(|()| create(&public, &certificate.certificate_pem))
        .with_context(|| format!("cannot write the certificate in {}", folder.display()))?;
    say(format!(
        "Wrote {}, valid until {}. A browser should show this SHA-256 fingerprint for it:\n{}",
        public.display(),
        certificate.last_day,
        certificate.fingerprint
    ))
}

fn create(path: &Path, text: &str) -> std::io::Result<()> {
    File::create_new(path)?.write_all(text.as_bytes())
}

/// The settings' paths start at their file, but those of a command at its working folder.
fn full_path(path: &Path) -> Result<String> {
    let mut path = absolute(path)?;
    // Otherwise links are left alone, since a renewed certificate is often linked into place.
    if path.components().any(|part| part == Component::ParentDir) {
        path = path.canonicalize().unwrap_or(path);
    }
    match path.to_str() {
        Some(text) => Ok(text.into()),
        None => bail!(UsageError(format!("{} is not UTF-8", path.display()))),
    }
}
