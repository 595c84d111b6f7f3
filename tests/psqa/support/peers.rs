//! Other people's DICOM tools.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Process, Ran, eventually, files_in, in_project, run, text};

/// System folders come first, because pynetdicom installs scripts with the names of DCMTK's.
pub fn tool(name: &str) -> Result<Command, String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = ["/usr/bin", "/usr/sbin"]
        .map(PathBuf::from)
        .into_iter()
        .chain(std::env::split_paths(&path));
    folders
        .find_map(|folder| Some(folder.join(name)).filter(|path| path.is_file()))
        .map(Command::new)
        .ok_or(name.into())
}

/// With the packages of tests/requirements.txt.
pub fn python() -> Result<Command, String> {
    let program = std::env::var_os("PSQA_TEST_PYTHON").unwrap_or("python3".into());
    let complete = Command::new(&program)
        .args([
            "-c",
            "import importlib.util as u; assert all(map(u.find_spec, ['highdicom', 'pynetdicom', 'openpyxl']))",
        ])
        .output();
    complete
        .ok()
        .filter(|output| output.status.success())
        .map(|_| Command::new(program))
        .ok_or("Python with tests/requirements.txt (PSQA_TEST_PYTHON)".into())
}

pub fn script(name: &str) -> Result<Command, String> {
    let mut python = python()?;
    python.arg(in_project(&format!("tests/python/{name}.py")));
    Ok(python)
}

/// Below the range that the system gives out by itself, so that no other test's connection can take it meanwhile.
pub fn free_port() -> u16 {
    static NEXT: std::sync::atomic::AtomicU16 = std::sync::atomic::AtomicU16::new(0);
    let next = || {
        20_000
            + (std::process::id() % 100) as u16 * 100
            + NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
    };
    std::iter::repeat_with(next)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

pub fn storescu(port: u16, options: &[&str], files: &[PathBuf]) -> Result<Ran, String> {
    Ok(run(tool("storescu")?
        .args(["-aet", "ECLIPSE", "-aec", "PSQA"])
        .args(options)
        .args(["127.0.0.1", &port.to_string()])
        .args(files)))
}

pub fn destination(name: &str, port: u16) -> String {
    format!(
        "[[destinations]]\nname = '{name}'\nkind = 'dicom'\nae_title = 'PACS'\naddress = '127.0.0.1:{port}'\n"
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

pub struct Orthanc {
    pub dicom_port: u16,
    http_port: u16,
    _process: Process,
    folder: TempDir,
}

impl Orthanc {
    pub fn start() -> Result<Self, String> {
        let (folder, dicom_port, http_port) =
            (tempfile::tempdir().unwrap(), free_port(), free_port());
        let settings = json!({"StorageDirectory": folder.path(), "IndexDirectory": folder.path(), "DicomAet": "PACS", "DicomPort": dicom_port,
            "HttpPort": http_port, "RemoteAccessAllowed": false, "AuthenticationEnabled": false, "Plugins": []});
        let [path, log] = ["orthanc.json", "log"].map(|name| folder.path().join(name));
        fs::write(&path, settings.to_string()).unwrap();
        let mut process = Process::start(tool("Orthanc")?.arg(&path).env("TCP_NODELAY", "1"), &log);
        process.wait_for(&log, "Orthanc has started");
        Ok(Self {
            dicom_port,
            http_port,
            _process: process,
            folder,
        })
    }

    fn get(&self, path: &str) -> Vec<u8> {
        let (mut stream, mut response) = (
            TcpStream::connect(("127.0.0.1", self.http_port)).unwrap(),
            Vec::new(),
        );
        stream
            .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
            .unwrap();
        stream.read_to_end(&mut response).unwrap();
        response.split_off(
            response
                .windows(4)
                .position(|window| window == b"\r\n\r\n")
                .unwrap()
                + 4,
        )
    }

    /// Each instance's attributes, and a copy of its file.
    pub fn instances(&self) -> Vec<(Value, PathBuf)> {
        let ids: Vec<String> = serde_json::from_slice(&self.get("/instances")).unwrap();
        let fetch = |id: &String| {
            let path = self.folder.path().join(format!("{id}.dcm"));
            fs::write(&path, self.get(&format!("/instances/{id}/file"))).unwrap();
            (
                serde_json::from_slice(&self.get(&format!("/instances/{id}/simplified-tags")))
                    .unwrap(),
                path,
            )
        };
        ids.iter().map(fetch).collect()
    }
}

pub fn check_with_dciodvfy(file: &Path) -> Result<(), String> {
    let ran = run(tool("dciodvfy")?.arg(file));
    assert!(ran.code == 0 && !ran.err.contains("Error"), "{}", ran.err);
    Ok(())
}

/// Has dciodvfy and dsrdump check it, and highdicom read it.
pub fn read_report(file: &Path) -> Result<Value, String> {
    check_with_dciodvfy(file)?;
    let dump = run(tool("dsrdump")?.arg("+Pc").arg(file));
    assert!(dump.code == 0 && !dump.err.contains("E: "), "{}", dump.err);
    Ok(serde_json::from_str(&run(script("read_sr")?.arg(file)).ok()).unwrap())
}
