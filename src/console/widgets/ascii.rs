//! Implements `--ascii`, by replacing each glyph that the console draws with an ASCII character.
//! Other text, such as the user's own names, stays as it is.

use ratatui::buffer::Buffer;

/// Each entry has some glyphs, and the character that replaces any of them.
const REPLACEMENTS: &[(&str, char)] = &[
    ("≈", '?'),
    ("╭╮╰╯├└┤┴", '+'),
    ("─–╌", '-'),
    ("│┃", '|'),
    ("▆▇■", '#'),
    ("█", '@'),
    ("▪▓", '*'),
    ("▞", '/'),
    ("▲", '!'),
    ("◆", '#'),
    ("−", '-'),
    ("▃▄▅", '='),
    ("▂▁", '_'),
    ("▒", '%'),
    ("▚", '&'),
    ("░", '~'),
    ("·", '.'),
    ("★", '*'),
    ("☆", '^'),
    ("●", 'o'),
    ("○", '+'),
    ("⊘", '/'),
    ("✗×", 'x'),
    ("✓", 'v'),
    ("▸▹→▶", '>'),
    ("◂←", '<'),
    ("▾↓", 'v'),
    ("▴↑", '^'),
    ("…", '~'),
    ("•", '*'),
];

pub fn replace_with_ascii(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        if let Some(&(_, ascii)) =
            REPLACEMENTS.iter().find(|(glyphs, _)| glyphs.contains(cell.symbol()))
        {
            cell.set_char(ascii);
        }
    }
}
