//! Decimal numbers, read exactly.

/// `digits × 10^exponent`, never negative.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    digits: u128,
    exponent: i32,
    /// Digits that were not 0 were dropped from the end.
    cut: bool,
}

/// With these, a product with any 64-bit unit still fits in 128 bits.
const MOST_DIGITS: u128 = u64::MAX as u128 / 10;

impl Number {
    /// Reads `12`, `1.5`, `.5`, `1_000` or `129e6`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let (body, exponent) = match text.split_once(['e', 'E']) {
            Some((body, exponent)) => (body, i32::from(exponent.parse::<i16>().ok()?)),
            None => (text, 0),
        };
        let (whole, fraction) = body.split_once('.').unwrap_or((body, ""));
        let (mut number, mut seen) = (Self { digits: 0, exponent, cut: false }, false);
        for (part, is_fraction) in [(whole, false), (fraction, true)] {
            for c in part.chars().filter(|&c| c != '_') {
                let digit = c.to_digit(10)?;
                seen = true;
                if number.digits < MOST_DIGITS {
                    number.digits = number.digits * 10 + u128::from(digit);
                    number.exponent = number.exponent.saturating_sub(is_fraction.into());
                } else {
                    number.cut |= digit != 0;
                    number.exponent = number.exponent.saturating_add((!is_fraction).into());
                }
            }
        }
        seen.then_some(number)
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    /// Multiplied by `10^power`.
    pub fn shifted(self, power: i32) -> Self {
        Self { exponent: self.exponent.saturating_add(power), ..self }
    }

    /// The product rounded down, and whether that is exact; `None` if it is too large.
    pub fn times(self, unit: u64) -> Option<(u64, bool)> {
        let product = self.digits * u128::from(unit);
        let (value, exact) = match 10u128.checked_pow(self.exponent.unsigned_abs()) {
            _ if product == 0 => (0, true),
            power if self.exponent >= 0 => (product.checked_mul(power?)?, true),
            Some(power) => (product / power, product.is_multiple_of(power)),
            None => (0, false),
        };
        Some((value.try_into().ok()?, exact && !self.cut))
    }
}

/// `value / scale` in full, without trailing zeros. `scale` is a power of ten.
pub fn write_scaled(value: u64, scale: u64) -> String {
    let fraction = format!("{:0width$}", value % scale, width = scale.ilog10() as usize);
    match fraction.trim_end_matches('0') {
        "" => (value / scale).to_string(),
        fraction => format!("{}.{fraction}", value / scale),
    }
}
