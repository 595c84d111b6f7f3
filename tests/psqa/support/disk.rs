//! A file system in an image file, which holds only what has reached the disk.

use std::fs;
use std::path::PathBuf;

use super::peers::tool;
use super::{Install, run};

pub struct Disk {
    images: Install,
    folder: PathBuf,
}

impl Disk {
    pub fn mount(folder: PathBuf) -> Result<Self, String> {
        let disk = Self {
            images: Install::empty(),
            folder,
        };
        fs::create_dir(&disk.folder).unwrap();
        // Lazy initialisation would write while the image is being copied.
        let options = [
            "-q",
            "-b",
            "4096",
            "-E",
            "lazy_itable_init=0,lazy_journal_init=0",
        ];
        run(tool("mkfs.ext4")?
            .args(options)
            .arg(disk.images.path("disk"))
            .arg("500M"))
        .ok();
        disk.attach().map(|()| disk)
    }

    /// With a long commit interval, so that nothing becomes durable by waiting.
    fn attach(&self) -> Result<(), String> {
        let mounted = run(tool("mount")?
            .args(["-o", "loop,commit=600"])
            .arg(self.images.path("disk"))
            .arg(&self.folder));
        (mounted.code == 0)
            .then_some(())
            .ok_or("the right to mount a loop device".into())
    }

    /// Loses all that was not synced.
    pub fn cut_power(&self) {
        let [disk, at_the_cut] = ["disk", "at the cut"].map(|name| self.images.path(name));
        run(tool("cp")
            .unwrap()
            .arg("--sparse=always")
            .args([&disk, &at_the_cut]))
        .ok();
        run(tool("umount").unwrap().arg(&self.folder)).ok();
        fs::rename(at_the_cut, disk).unwrap();
        self.attach().unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = tool("umount").map(|mut umount| run(umount.arg(&self.folder)));
    }
}
