//! The numbers of Varian's format, which reading and writing share. All is little endian.

use crc::{CRC_16_IBM_3740, Crc, Table};

use crate::qa::logs::Mlc;

/// Twenty minutes, after which a machine stops logging, take 63 MiB.
pub const MAX_BYTES: usize = 80 << 20;

pub const SIGNATURE: &[u8] = b"VOSTL";
/// Of the signature, and of the version.
pub const LABEL_BYTES: usize = 16;
pub const HEADER_BYTES: usize = 1024;
pub const SHORT_NAME_BYTES: usize = 32;
/// From version 3.
pub const LONG_NAME_BYTES: usize = 512;
pub const SPARE_SUBBEAM_BYTES: usize = 32;
/// Each sample is the expected value and then the actual one, as two floats.
pub const SAMPLE_BYTES: usize = 8;
/// The MLC's first two samples are its carriages.
pub const CARRIAGES: usize = 2;
pub const MM_PER_CM: f32 = 10.0;

/// CCITT's polynomial with the seed 0xFFFF. The large table takes 16 bytes at a step.
pub static CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_IBM_3740);

pub mod axis {
    pub const COLLIMATOR: i32 = 0;
    pub const GANTRY: i32 = 1;
    pub const Y1: i32 = 2;
    pub const Y2: i32 = 3;
    pub const X1: i32 = 4;
    pub const X2: i32 = 5;
    pub const MU: i32 = 40;
    pub const BEAM_HOLD: i32 = 41;
    pub const CONTROL_POINT: i32 = 42;
    pub const MLC: i32 = 50;
}

/// In both scales, jaws and leaves count outwards from the axis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    Machine = 1,
    ModifiedIec = 2,
}

impl Scale {
    /// From an angle in this scale to IEC 61217, or back.
    pub fn convert_deg(self, angle_deg: f64) -> f64 {
        match self {
            Self::Machine => (180.0 - angle_deg).rem_euclid(360.0),
            Self::ModifiedIec => angle_deg,
        }
    }
}

pub fn model_number(mlc: Mlc) -> i32 {
    match mlc {
        Mlc::Millennium80 => 0,
        Mlc::Millennium120 => 2,
        Mlc::Hd120 => 3,
    }
}
