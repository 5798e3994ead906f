//! Turns bytes into text. Every file, stream and program output that allot reads comes through
//! here.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The detector reads only a few megabytes a second, so it gets only this many bytes, starting at
/// the first one that is not ASCII.
pub const SAMPLE_BYTES: usize = 64 << 10;

/// Without a hint, the detector often mistakes short Western text for Baltic. With this country as
/// its hint, it still recognises other scripts.
const COUNTRY_HINT: &[u8] = b"uk";

/// Reads `start` and then `rest` as UTF-8 text, whatever their encoding. A byte order mark names
/// the encoding, and otherwise it is guessed from `start`. So `start` should be the whole input, or
/// at least [`SAMPLE_BYTES`] of it.
pub fn reader<'a>(start: &'a [u8], rest: &'a mut dyn Read) -> impl Read + 'a {
    let sample = &start[..start.len().min(Encoding::ascii_valid_up_to(start) + SAMPLE_BYTES)];
    let is_whole_input = sample.len() < SAMPLE_BYTES;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, is_whole_input);
    DecodeReaderBytesBuilder::new()
        .encoding(Some(detector.guess(Some(COUNTRY_HINT), Utf8Detection::Allow)))
        .bom_override(true)
        .build(start.chain(rest))
}

/// Decodes bytes that are all in memory. Invalid byte sequences become U+FFFD.
pub fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    // Reading from memory cannot fail.
    let _ = reader(bytes, &mut io::empty()).read_to_string(&mut text);
    text
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn reads_what_editors_save() {
        for (encoding, saved) in [
            (WINDOWS_1252, "name = 'München' # „groß“\n"),
            (WINDOWS_1252, "zone = 'Tromsø'\n"),
            (WINDOWS_1252, "a,4,8G,café"),
            (WINDOWS_1251, "note = 'Сервер в Москве'\n"),
            (SHIFT_JIS, "note = '東京のサーバーです'\n"),
            (UTF_8, "note = 'é東京'\n"),
        ] {
            assert_eq!(text(&encoding.encode(saved).0), saved);
        }
    }

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_is_dropped() {
        let marked = "\u{feff}ab é";
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!([text(marked.as_bytes()), text(&little), text(&big)], ["ab é"; 3]);
    }

    #[test]
    fn a_long_file_is_read_right_wherever_its_letters_are() {
        let late = "# plain\n".repeat(SAMPLE_BYTES) + "zone = 'München'\n";
        assert_eq!(text(&WINDOWS_1252.encode(&late).0), late);
        // The sample ends in the middle of a letter.
        let dense = "東".repeat(SAMPLE_BYTES);
        assert_eq!(text(dense.as_bytes()), dense);
    }
}
