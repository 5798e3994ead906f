//! A checksum of a text that is the same in every release, so that it can be stored in files.

/// Computes FNV-1a. The standard library's hash is unsuitable, since it may change between
/// releases.
pub fn digest(text: &str) -> u64 {
    continued(0xcbf2_9ce4_8422_2325, text)
}

/// The digest of a text whose start has the digest `start`, and which goes on with `more`.
pub fn continued(start: u64, more: &str) -> u64 {
    more.bytes().fold(start, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
