//! Parses Kubernetes quantities. They differ from allot's sizes: `500M` is decimal, `1E3` is a
//! thousand and `1E` is 10^18.

use crate::engine::model::number::Number;

/// Each suffix with its power of ten.
const DECIMAL_SUFFIXES: [(&str, i32); 9] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];
/// Each suffix with its power of two.
const BINARY_SUFFIXES: [(&str, u32); 6] =
    [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("Pi", 50), ("Ei", 60)];

/// Parses a quantity into a number and the whole factor that its suffix multiplies it by.
fn number_and_factor(text: &str) -> Option<(Number, u64)> {
    for (suffix, power) in BINARY_SUFFIXES {
        if let Some(digits) = text.strip_suffix(suffix) {
            return Some((Number::parse(digits)?, 1 << power));
        }
    }
    for (suffix, power) in DECIMAL_SUFFIXES {
        if let Some(digits) = text.strip_suffix(suffix) {
            return Some((Number::parse(digits)?.shifted(power), 1));
        }
    }
    Some((Number::parse(text)?, 1))
}

/// Parses a quantity into thousandths, rounded up, which is as precisely as the API server keeps
/// it.
pub fn thousandths(text: &str) -> Option<u128> {
    let (number, factor) = number_and_factor(text.trim())?;
    let round_up = |(value, is_exact): (u64, bool)| u128::from(value) + u128::from(!is_exact);
    match number.shifted(3).times(factor) {
        Some(product) => Some(round_up(product)),
        // A quantity whose thousandths pass 64 bits is rounded up to a whole number instead.
        None => Some(round_up(number.times(factor)?) * 1000),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_every_suffix_as_kubernetes_does() {
        let whole = |text| super::thousandths(text).map(|n| n.div_ceil(1000));
        for (text, want) in [
            ("1288490188800m", 1_288_490_189),
            ("129e6", 129_000_000),
            ("500M", 500_000_000),
            ("1.5Gi", 3 << 29),
            ("1E3", 1000),
            ("1E", 10u128.pow(18)),
        ] {
            assert_eq!(whole(text), Some(want), "{text}");
        }
        assert_eq!((super::thousandths("0.1m"), whole("5GB"), whole("-1")), (Some(1), None, None));
    }
}
