//! A checksum of a text that is the same in every release, so that it can be stored in files.

/// Computes FNV-1a. The standard library's hash is unsuitable, since it may change between
/// releases.
pub fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
