//! Cuts messages into PDUs, and hands received fragments on to be joined. dicom-ul stops below
//! DIMSE, so it does neither.

use dicom_ul::pdu::{PDV_HEADER_SIZE, PDataValue, PDataValueType, Pdu};

use super::link::MAX_PDU_BYTES;
use crate::formats::dicom::reassembly::Fragment;

pub fn fragment(value: &PDataValue) -> Fragment<'_> {
    Fragment {
        context_id: value.presentation_context_id,
        is_command: value.value_type == PDataValueType::Command,
        is_last: value.is_last,
        bytes: &value.data,
    }
}

/// One PDU for each fragment, none longer than the peer allows. Even no bytes give one PDU.
pub fn pdus(
    context_id: u8,
    value_type: PDataValueType,
    bytes: &[u8],
    peer_max_pdu_bytes: u32,
) -> impl Iterator<Item = Pdu> {
    let fragment_bytes = fragment_bytes(peer_max_pdu_bytes);
    let count = bytes.len().div_ceil(fragment_bytes).max(1);
    (0..count).map(move |index| {
        let start = index * fragment_bytes;
        let end = bytes.len().min(start + fragment_bytes);
        let value = PDataValue {
            presentation_context_id: context_id,
            value_type: value_type.clone(),
            is_last: index + 1 == count,
            data: bytes[start..end].to_vec(),
        };
        Pdu::PData { data: vec![value] }
    })
}

fn fragment_bytes(peer_max_pdu_bytes: u32) -> usize {
    let pdu_bytes = match peer_max_pdu_bytes {
        // The peer has no limit.
        0 => MAX_PDU_BYTES,
        limit => limit.min(MAX_PDU_BYTES),
    };
    let room = pdu_bytes.saturating_sub(PDV_HEADER_SIZE);
    // Some toolkits refuse a fragment of odd length.
    let even_room = room & !1;
    even_room.max(2) as usize
}
