//! DICOM associations, on dicom-ul. It stops below DIMSE, so messages are cut and joined here.

pub mod destinations;
mod link;
mod negotiation;
pub mod scp;
pub mod scu;

use dicom_ul::pdu::{PDV_HEADER_SIZE, PDataValue, PDataValueType, Pdu};

use crate::formats::dicom::reassembly::Fragment;

/// It applies to association requests too, and those can pass the usual 32 kB.
pub const MAX_PDU_BYTES: u32 = 256 << 10;

fn fragment(value: &PDataValue) -> Fragment<'_> {
    Fragment {
        context_id: value.presentation_context_id,
        is_command: value.value_type == PDataValueType::Command,
        is_last: value.is_last,
        bytes: &value.data,
    }
}

/// One PDU for each fragment, none longer than the peer allows. A limit of 0 means none.
fn pdus(
    context_id: u8,
    value_type: PDataValueType,
    bytes: &[u8],
    peer_limit: u32,
) -> impl Iterator<Item = Pdu> {
    let limit = if peer_limit == 0 {
        MAX_PDU_BYTES
    } else {
        peer_limit.min(MAX_PDU_BYTES)
    };
    // Some toolkits refuse a fragment of odd length.
    let size = (limit.saturating_sub(PDV_HEADER_SIZE) & !1).max(2) as usize;
    let count = bytes.len().div_ceil(size).max(1);
    (0..count).map(move |index| {
        let data = bytes[index * size..bytes.len().min((index + 1) * size)].to_vec();
        Pdu::PData {
            data: vec![PDataValue {
                presentation_context_id: context_id,
                value_type: value_type.clone(),
                is_last: index + 1 == count,
                data,
            }],
        }
    })
}
