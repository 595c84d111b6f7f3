//! Files that have come in, such as those of one upload, kept on the disk and not in memory.
//!
//! They lie one after the other in a single file, since there may be thousands. That file has no
//! name, so it goes when the last of them is dropped, or with the process.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take, Write};
use std::path::Path;
use std::sync::Arc;

pub struct Spool {
    file: Arc<File>,
    files: Vec<SpooledFile>,
    most_bytes: u64,
}

pub struct SpooledFile {
    /// As it came. It may name a patient, and is never used as a path.
    pub name: String,
    pub size_bytes: u64,
    spool: Arc<File>,
    start: u64,
}

impl Spool {
    pub fn new_in(folder: &Path, most_bytes: u64) -> io::Result<Self> {
        Ok(Self {
            file: Arc::new(tempfile::tempfile_in(folder)?),
            files: Vec::new(),
            most_bytes,
        })
    }

    pub fn start_file(&mut self, name: &str) {
        let start = self.files.last().map_or(0, SpooledFile::end);
        self.files.push(SpooledFile {
            name: name.into(),
            size_bytes: 0,
            spool: self.file.clone(),
            start,
        });
    }

    /// To the file that was started last.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = self.files.last_mut().ok_or(io::ErrorKind::NotFound)?;
        if file.end() + bytes.len() as u64 > self.most_bytes {
            let why = "the disk is nearly full";
            return Err(io::Error::new(io::ErrorKind::StorageFull, why));
        }
        self.file.write_all(bytes)?;
        file.size_bytes += bytes.len() as u64;
        Ok(())
    }

    pub fn into_files(self) -> Vec<SpooledFile> {
        self.files
    }
}

impl SpooledFile {
    /// The files of one spool share their position, so read one at a time.
    pub fn open(&self) -> io::Result<Take<&File>> {
        let mut spool: &File = &self.spool;
        spool.seek(SeekFrom::Start(self.start))?;
        Ok(spool.take(self.size_bytes))
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.read_start(self.size_bytes as usize)
    }

    /// Fewer bytes, if the file is shorter.
    pub fn read_start(&self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count);
        self.open()?.take(count as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn end(&self) -> u64 {
        self.start + self.size_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_reads_as_itself_and_none_shows_in_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let mut spool = Spool::new_in(folder.path(), 8).unwrap();
        for chunks in [&["ab", "c"][..], &[], &["defg"], &["h"]] {
            spool.start_file("a.dcm");
            for chunk in chunks {
                spool.append(chunk.as_bytes()).unwrap();
            }
        }
        let past_its_room = spool.append(b"i").unwrap_err();
        assert_eq!(past_its_room.kind(), io::ErrorKind::StorageFull);

        let files = spool.into_files();
        let last_first = Vec::from_iter(files.iter().rev().map(|file| file.read().unwrap()));
        assert_eq!(last_first, [&b"h"[..], b"defg", b"", b"abc"]);
        assert_eq!(files[0].read_start(10).unwrap(), b"abc");

        // A ZIP archive is read from its end.
        let mut third = files[2].open().unwrap();
        assert_eq!(third.seek(SeekFrom::End(-1)).unwrap(), 3);
        assert_eq!(io::read_to_string(third).unwrap(), "g");

        #[cfg(unix)]
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
