//! A file system in an image file, which holds only what has reached the disk.

use std::fs;
use std::path::PathBuf;

use super::install::Install;
use super::peers::tool;
use super::process::run;

pub struct Disk {
    images: Install,
    folder: PathBuf,
}

impl Disk {
    /// Makes `folder`, and mounts a new file system there until this is dropped.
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
        disk.attach()?;
        Ok(disk)
    }

    /// With a long commit interval, so that nothing becomes durable by waiting.
    fn attach(&self) -> Result<(), String> {
        let mounted = run(tool("mount")?
            .args(["-o", "loop,commit=600"])
            .arg(self.images.path("disk"))
            .arg(&self.folder));
        if mounted.code != 0 {
            return Err("the right to mount a loop device".into());
        }
        Ok(())
    }

    /// Loses all that was not synced.
    pub fn cut_power(&self) {
        let disk = self.images.path("disk");
        let at_the_cut = self.images.path("at the cut");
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
        if let Ok(mut umount) = tool("umount") {
            run(umount.arg(&self.folder));
        }
    }
}
