//! Other people's DICOM tools.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::atomic::{AtomicU16, Ordering};
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::files::{files_in, in_project, text};
use super::process::{Process, Ran, eventually, run};

/// An installed program. System folders come first, because pynetdicom installs scripts with the
/// names of DCMTK's.
pub fn tool(name: &str) -> Result<Command, String> {
    let mut folders = vec![PathBuf::from("/usr/bin"), PathBuf::from("/usr/sbin")];
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    for folder in folders {
        let program = folder.join(name);
        if program.is_file() {
            return Ok(Command::new(program));
        }
    }
    Err(name.into())
}

/// A Python with the packages of tests/requirements.txt.
pub fn python() -> Result<Command, String> {
    let program = env::var_os("PSQA_TEST_PYTHON").unwrap_or("python3".into());
    let find_packages = "import importlib.util as u; \
                         assert all(map(u.find_spec, ['highdicom', 'pynetdicom', 'openpyxl']))";
    match Command::new(&program).args(["-c", find_packages]).output() {
        Ok(output) if output.status.success() => Ok(Command::new(program)),
        _ => Err("Python with tests/requirements.txt (PSQA_TEST_PYTHON)".into()),
    }
}

/// One of the scripts in tests/python/.
pub fn script(name: &str) -> Result<Command, String> {
    let mut python = python()?;
    python.arg(in_project(&format!("tests/python/{name}.py")));
    Ok(python)
}

/// A port below the range that the system gives out by itself, so that no other test's connection
/// can take it before it is used.
pub fn free_port() -> u16 {
    static PORTS_TRIED: AtomicU16 = AtomicU16::new(0);
    let first_port = 20_000 + (process::id() % 100) as u16 * 100;
    loop {
        let port = first_port + PORTS_TRIED.fetch_add(1, Ordering::Relaxed);
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// Sends files to the node with DCMTK.
pub fn storescu(port: u16, options: &[&str], files: &[PathBuf]) -> Result<Ran, String> {
    Ok(run(tool("storescu")?
        .args(["-aet", "ECLIPSE", "-aec", "PSQA"])
        .args(options)
        .args(["127.0.0.1", &port.to_string()])
        .args(files)))
}

/// The settings for a DICOM destination on this port.
pub fn destination(name: &str, port: u16) -> String {
    format!(
        "[[destinations]]\n\
         name = '{name}'\n\
         kind = 'dicom'\n\
         ae_title = 'PACS'\n\
         address = '127.0.0.1:{port}'\n"
    )
}

/// DCMTK's `storescp`.
pub struct Pacs {
    _process: Process,
    folder: TempDir,
}

impl Pacs {
    pub fn start(port: u16, options: &[&str]) -> Result<Self, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("in")).unwrap();
        let mut command = tool("storescp")?;
        command
            .args(["-od", text(&folder.path().join("in"))])
            .args(options)
            .arg(port.to_string())
            .env("TCP_NODELAY", "1");
        let process = Process::start(&mut command, &folder.path().join("log"));
        eventually("storescp", || TcpStream::connect(("127.0.0.1", port)).ok());
        Ok(Self {
            _process: process,
            folder,
        })
    }

    #[allow(dead_code, reason = "only a benchmark uses it")]
    pub fn count(&self) -> usize {
        fs::read_dir(self.folder.path().join("in")).unwrap().count()
    }

    /// In the order of arrival.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = files_in(&self.folder.path().join("in"));
        files.sort_by_key(|path| path.metadata().unwrap().modified().unwrap());
        files
    }
}

/// A real PACS, which can say what it has stored.
pub struct Orthanc {
    pub dicom_port: u16,
    http_port: u16,
    _process: Process,
    folder: TempDir,
}

impl Orthanc {
    pub fn start() -> Result<Self, String> {
        let folder = tempfile::tempdir().unwrap();
        let dicom_port = free_port();
        let http_port = free_port();
        let settings = json!({
            "StorageDirectory": folder.path(),
            "IndexDirectory": folder.path(),
            "DicomAet": "PACS",
            "DicomPort": dicom_port,
            "HttpPort": http_port,
            "RemoteAccessAllowed": false,
            "AuthenticationEnabled": false,
            "Plugins": [],
        });
        let path = folder.path().join("orthanc.json");
        fs::write(&path, settings.to_string()).unwrap();

        let log = folder.path().join("log");
        let mut process = Process::start(tool("Orthanc")?.arg(&path).env("TCP_NODELAY", "1"), &log);
        process.wait_for(&log, "Orthanc has started");
        Ok(Self {
            dicom_port,
            http_port,
            _process: process,
            folder,
        })
    }

    /// The body of the answer.
    fn get(&self, path: &str) -> Vec<u8> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.http_port)).unwrap();
        let request = format!("GET {path} HTTP/1.0\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();

        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let blank_line = response.windows(4).position(|bytes| bytes == b"\r\n\r\n");
        response.split_off(blank_line.unwrap() + 4)
    }

    /// Each instance's attributes, and a copy of its file.
    pub fn instances(&self) -> Vec<(Value, PathBuf)> {
        let ids: Vec<String> = serde_json::from_slice(&self.get("/instances")).unwrap();
        let mut instances = Vec::new();
        for id in ids {
            let copy = self.folder.path().join(format!("{id}.dcm"));
            fs::write(&copy, self.get(&format!("/instances/{id}/file"))).unwrap();
            let attributes = self.get(&format!("/instances/{id}/simplified-tags"));
            instances.push((serde_json::from_slice(&attributes).unwrap(), copy));
        }
        instances
    }
}

pub fn check_with_dciodvfy(file: &Path) -> Result<(), String> {
    let ran = run(tool("dciodvfy")?.arg(file));
    assert!(ran.code == 0 && !ran.err.contains("Error"), "{}", ran.err);
    Ok(())
}

/// Has dciodvfy and dsrdump check a Structured Report, and gives what highdicom reads in it.
pub fn read_report(file: &Path) -> Result<Value, String> {
    check_with_dciodvfy(file)?;
    let dump = run(tool("dsrdump")?.arg("+Pc").arg(file));
    assert!(dump.code == 0 && !dump.err.contains("E: "), "{}", dump.err);
    Ok(serde_json::from_str(&run(script("read_sr")?.arg(file)).ok()).unwrap())
}
