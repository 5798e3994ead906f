//! Cuts a file into pieces that parse on their own, and counts its entries, without building
//! anything.
//!
//! A parsed TOML tree takes some forty times the size of its text, so a large file is parsed a
//! piece at a time, and one past a limit is refused before any of it is.

use std::collections::HashMap;

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::engine::limits;
use crate::engine::limits::Limit;
use crate::file::diagnostics::Span;
use crate::language::text::same_word;

const CHUNK_BYTES: usize = 128 << 10;
const COUNTED: [(&str, u64, Limit); 4] = [
    ("node", limits::NODES, Limit::Nodes),
    ("domain", limits::DOMAINS, Limit::Domains),
    ("job", limits::JOBS, Limit::Jobs),
    ("consumer", limits::CONSUMERS, Limit::Consumers),
];

/// Each piece but the first begins with a header of one word, such as `[[node]]`. A sub-table is in
/// the piece of its entry, however far apart they stand.
pub fn split(text: &str) -> Result<Vec<Span>, (Span, Limit)> {
    let (mut starts, mut counts) = (vec![0], [0; COUNTED.len()]);
    let (mut depth, mut line_is_fresh) = (0usize, true);
    // For each section, where its last header began, and whether that was a sub-table's.
    let mut last_headers = HashMap::new();
    // The statement that is open: where it began, whether it is a header, its first word, and
    // whether more follow.
    let (mut start, mut is_header, mut word, mut dotted) = (0, false, "", false);
    for token in Source::new(text).lex() {
        let (kind, span) = (token.kind(), token.span().start()..token.span().end());
        match kind {
            TokenKind::Whitespace | TokenKind::Comment => continue,
            TokenKind::Newline => {
                line_is_fresh = depth == 0;
                continue;
            }
            _ if std::mem::take(&mut line_is_fresh) => {
                (start, is_header, word, dotted) =
                    (span.start, kind == TokenKind::LeftSquareBracket, "", false)
            }
            _ => {}
        }
        let mut is_entry = false;
        match kind {
            TokenKind::Atom | TokenKind::BasicString | TokenKind::LiteralString
                if word.is_empty() =>
            {
                word = text.get(span.clone()).unwrap_or("").trim_matches(['"', '\''])
            }
            TokenKind::Dot if is_header => dotted = true,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                is_entry = kind == TokenKind::LeftCurlyBracket && depth == 1;
                depth += 1;
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                depth = depth.saturating_sub(1);
                is_entry = is_header && depth == 0 && !dotted;
                if is_header && depth == 0 {
                    let is_list = text[start..].starts_with("[[");
                    match last_headers.insert(word, (start, dotted)) {
                        Some((earlier, was_dotted)) if dotted || (was_dotted && !is_list) => {
                            starts.truncate(starts.partition_point(|&start| start <= earlier))
                        }
                        _ if is_entry
                            && starts.last().is_some_and(|last| start - last >= CHUNK_BYTES) =>
                        {
                            starts.push(start)
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        if let Some(at) = COUNTED.iter().position(|(name, ..)| is_entry && same_word(name, word)) {
            counts[at] += 1;
            if counts[at] > COUNTED[at].1 {
                return Err((span, COUNTED[at].2));
            }
        }
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    Ok(starts.iter().zip(ends).map(|(&start, end)| start..end).collect())
}
