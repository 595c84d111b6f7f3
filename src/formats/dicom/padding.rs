//! Strips the spaces and zero bytes with which DICOM pads its values.

pub fn unpadded(mut value: &[u8]) -> &[u8] {
    while let [b' ' | 0, rest @ ..] = value {
        value = rest;
    }
    without_trailing_padding(value)
}

pub fn without_trailing_padding(mut value: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | 0] = value {
        value = rest;
    }
    value
}
