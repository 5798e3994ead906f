//! Stepping forward or backward through a list whose ends wrap around.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// The index next to `index` in a list of `len` items. Returns 0 for an empty list.
    pub fn step(self, index: usize, len: usize) -> usize {
        let len = len.max(1);
        match self {
            Self::Forward => (index + 1) % len,
            Self::Backward => (index + len - 1) % len,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stepping_wraps_at_both_ends() {
        assert_eq!(Direction::Forward.step(2, 3), 0);
        assert_eq!(Direction::Backward.step(0, 3), 2);
        assert_eq!(Direction::Backward.step(0, 0), 0);
    }
}
