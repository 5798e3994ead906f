//! Reads the value of `sbatch --constraint`, such as `avx512&(intel|amd)`.

/// A constraint that grows to more alternatives than this is not modelled.
const MAX_ALTERNATIVES: usize = 256;

/// `&` and `,` mean "and", and `|` means "or".
const OPERATORS: [char; 3] = ['&', ',', '|'];

/// Sets of features. A node must have every feature of at least one set.
type Alternatives<'a> = Vec<Vec<&'a str>>;

/// Expands a constraint into its alternatives. As in Slurm, the operators apply from left to right.
/// Returns `None` if the constraint is not modelled, as when it has counts or brackets.
pub(super) fn alternatives(text: &str) -> Option<Alternatives<'_>> {
    let mut expanded = vec![Vec::new()];
    let mut rest = text;
    let mut is_or = false;
    loop {
        let (term, after) = first_term(rest)?;
        if is_or {
            expanded.extend(term);
        } else {
            expanded = both(&expanded, &term);
        }
        if after.is_empty() {
            return Some(expanded);
        }
        if expanded.len() > MAX_ALTERNATIVES {
            return None;
        }
        is_or = after.starts_with('|');
        rest = after.strip_prefix(OPERATORS)?;
    }
}

/// Reads one feature, or one expression in parentheses. Also returns the text that follows.
fn first_term(text: &str) -> Option<(Alternatives<'_>, &str)> {
    if let Some(inner) = text.strip_prefix('(') {
        let (inner, after) = inner.split_once(')')?;
        return Some((alternatives(inner)?, after));
    }
    let (name, after) = text.split_at(text.find(OPERATORS).unwrap_or(text.len()));
    let is_feature =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.:+/".contains(c));
    is_feature.then(|| (vec![vec![name]], after))
}

/// The alternatives for a node that must satisfy both `left` and `right`.
fn both<'a>(left: &[Vec<&'a str>], right: &[Vec<&'a str>]) -> Alternatives<'a> {
    let mut combined = Vec::new();
    for first in left {
        for second in right {
            combined.push([&first[..], second].concat());
        }
    }
    combined
}
