//! Cuts a cluster file into chunks that can be parsed one at a time, and counts its entries.
//!
//! A parsed TOML tree takes about forty times the size of its text. So this module works on tokens
//! alone, and a file with too many entries is refused before any of it is parsed.

use std::collections::HashMap;

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::file::diagnostics::Span;
use crate::language::text::same_word;

const CHUNK_BYTES: usize = 128 << 10;

/// The sections whose entries are counted, each with its maximum number of entries and the limit to
/// report.
const COUNTED: [(&str, u64, Limit); 4] = [
    ("node", limits::NODES, Limit::Nodes),
    ("domain", limits::DOMAINS, Limit::Domains),
    ("job", limits::JOBS, Limit::Jobs),
    ("consumer", limits::CONSUMERS, Limit::Consumers),
];

/// A section has more entries than its limit allows. `span` marks the first one too many.
pub struct TooManyEntries {
    pub span: Span,
    pub limit: Limit,
}

/// A header such as `[node.labels]`, or a key with its value, at the top level of the file.
#[derive(Clone, Copy, Default)]
struct Statement<'a> {
    start: usize,
    is_header: bool,
    /// The statement's first word, which names its section.
    section: &'a str,
    /// Whether the statement is the header of a sub-table, and so has more words after a dot.
    is_sub_table: bool,
}

struct Splitter<'a> {
    text: &'a str,
    chunk_starts: Vec<usize>,
    counts: [u64; COUNTED.len()],
    last_header_of_section: HashMap<&'a str, Statement<'a>>,
}

/// Returns the span of each chunk. Every chunk but the first begins with a header of one word, such
/// as `[[node]]`. A sub-table is in the same chunk as its entry, however far apart they are.
pub fn split(text: &str) -> Result<Vec<Span>, TooManyEntries> {
    let mut splitter = Splitter {
        text,
        chunk_starts: vec![0],
        counts: [0; COUNTED.len()],
        last_header_of_section: HashMap::new(),
    };
    let mut statement = Statement::default();
    let mut open_brackets = 0usize;
    let mut expects_statement = true;
    for token in Source::new(text).lex() {
        let kind = token.kind();
        let span = token.span().start()..token.span().end();
        if matches!(kind, TokenKind::Whitespace | TokenKind::Comment) {
            continue;
        }
        if kind == TokenKind::Newline {
            expects_statement = open_brackets == 0;
            continue;
        }
        if std::mem::take(&mut expects_statement) {
            let is_header = kind == TokenKind::LeftSquareBracket;
            statement = Statement { start: span.start, is_header, ..Statement::default() };
        }
        match kind {
            TokenKind::Atom | TokenKind::BasicString | TokenKind::LiteralString
                if statement.section.is_empty() =>
            {
                statement.section = text.get(span).unwrap_or("").trim_matches(['"', '\'']);
            }
            TokenKind::Dot if statement.is_header => statement.is_sub_table = true,
            TokenKind::LeftSquareBracket => open_brackets += 1,
            TokenKind::LeftCurlyBracket => {
                // In `node = [{ ... }]`, each table directly inside the list is an entry.
                if open_brackets == 1 {
                    splitter.count_entry(statement.section, span)?;
                }
                open_brackets += 1;
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                open_brackets = open_brackets.saturating_sub(1);
                if statement.is_header && open_brackets == 0 {
                    splitter.end_header(statement);
                    if !statement.is_sub_table {
                        splitter.count_entry(statement.section, span)?;
                    }
                }
            }
            _ => {}
        }
    }
    let starts = splitter.chunk_starts;
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    Ok(starts.iter().zip(ends).map(|(&start, end)| start..end).collect())
}

impl<'a> Splitter<'a> {
    fn count_entry(&mut self, section: &str, span: Span) -> Result<(), TooManyEntries> {
        for (count, (name, max_entries, limit)) in self.counts.iter_mut().zip(COUNTED) {
            if same_word(name, section) {
                *count += 1;
                if *count > max_entries {
                    return Err(TooManyEntries { span, limit });
                }
            }
        }
        Ok(())
    }

    /// Begins a new chunk at a header if the present chunk is full. If the header continues an
    /// earlier table, the chunks since that table are joined instead.
    fn end_header(&mut self, header: Statement<'a>) {
        let is_list = self.text[header.start..].starts_with("[[");
        if let Some(earlier) = self.last_header_of_section.insert(header.section, header) {
            let follows_own_sub_table = earlier.is_sub_table && !is_list;
            if header.is_sub_table || follows_own_sub_table {
                let kept = self.chunk_starts.partition_point(|&start| start <= earlier.start);
                self.chunk_starts.truncate(kept);
                return;
            }
        }
        let is_full =
            self.chunk_starts.last().is_some_and(|start| header.start - start >= CHUNK_BYTES);
        if is_full && !header.is_sub_table {
            self.chunk_starts.push(header.start);
        }
    }
}
