//! `--ascii`: every character that the console draws with, and its stand-in. Users' own names stay
//! as they are.

use ratatui::buffer::Buffer;

const STAND_INS: &[(&str, char)] = &[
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

pub fn flatten(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        if let Some(&(_, plain)) = STAND_INS.iter().find(|(fancy, _)| fancy.contains(cell.symbol()))
        {
            cell.set_char(plain);
        }
    }
}
