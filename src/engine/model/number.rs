//! Reads and writes decimal numbers exactly. Floating point would turn 0.29 × 100 into 28.

/// A number that is never negative, with the value `digits × 10^exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    digits: u128,
    exponent: i32,
    /// Whether the text had more digits than are kept, and one of those was not 0.
    is_truncated: bool,
}

/// Once `digits` reaches this value, no more digits are appended, so that a product with a 64-bit
/// unit fits in 128 bits.
const SIGNIFICAND_LIMIT: u128 = u64::MAX as u128 / 10;

impl Number {
    /// Reads `12`, `1.5`, `.5`, `1_000` or `129e6`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let (body, exponent) = match text.split_once(['e', 'E']) {
            Some((body, exponent)) => (body, i32::from(exponent.parse::<i16>().ok()?)),
            None => (text, 0),
        };
        if !body.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let (whole, fraction) = body.split_once('.').unwrap_or((body, ""));
        let mut number = Self { digits: 0, exponent, is_truncated: false };
        for c in whole.chars().filter(|&c| c != '_') {
            number.append(c.to_digit(10)?);
        }
        for c in fraction.chars().filter(|&c| c != '_') {
            number.append(c.to_digit(10)?);
            number = number.shifted(-1);
        }
        Some(number)
    }

    /// Multiplies the number by ten, and adds a digit at its end if there is room for one.
    fn append(&mut self, digit: u32) {
        if self.digits < SIGNIFICAND_LIMIT {
            self.digits = self.digits * 10 + u128::from(digit);
        } else {
            self.is_truncated |= digit != 0;
            *self = self.shifted(1);
        }
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    /// The number multiplied by `10^power`.
    pub fn shifted(self, power: i32) -> Self {
        Self { exponent: self.exponent.saturating_add(power), ..self }
    }

    /// Returns the product rounded down, and whether no rounding was needed. `None` if the product
    /// is too large.
    pub fn times(self, unit: u64) -> Option<(u64, bool)> {
        let product = self.digits * u128::from(unit);
        let power_of_ten = 10u128.checked_pow(self.exponent.unsigned_abs());
        let (value, is_exact) = if product == 0 {
            (0, true)
        } else if self.exponent >= 0 {
            (product.checked_mul(power_of_ten?)?, true)
        } else if let Some(divisor) = power_of_ten {
            (product / divisor, product.is_multiple_of(divisor))
        } else {
            (0, false)
        };
        Some((value.try_into().ok()?, is_exact && !self.is_truncated))
    }
}

/// Writes `value / scale` exactly, without trailing zeros. `scale` must be a power of ten.
pub fn write_scaled(value: u64, scale: u64) -> String {
    let fraction = format!("{:0width$}", value % scale, width = scale.ilog10() as usize);
    match fraction.trim_end_matches('0') {
        "" => (value / scale).to_string(),
        fraction => format!("{}.{fraction}", value / scale),
    }
}
