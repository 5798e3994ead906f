//! Kubernetes quantities. They are not our sizes: `500M` is decimal, `1E3` is a thousand and `1E`
//! is 10^18.

use crate::language::number::Number;

const DECIMAL: [(&str, i32); 9] = [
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
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// In thousandths, rounded up, which is as fine as the API server keeps them.
pub fn thousandths(text: &str) -> Option<u128> {
    let text = text.trim();
    let binary = (1..)
        .zip(BINARY)
        .find_map(|(power, suffix)| Some((text.strip_suffix(suffix)?, 1 << (10 * power), 0)));
    let decimal =
        || DECIMAL.iter().find_map(|&(suffix, power)| Some((text.strip_suffix(suffix)?, 1, power)));
    let (digits, unit, power) = binary.or_else(decimal).unwrap_or((text, 1, 0));
    let number = Number::parse(digits)?.shifted(power);
    let rounded_up = |(value, exact): (u64, bool)| u128::from(value) + u128::from(!exact);
    number
        .shifted(3)
        .times(unit)
        .map(rounded_up)
        .or_else(|| Some(rounded_up(number.times(unit)?) * 1000))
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
