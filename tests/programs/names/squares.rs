// A library without std, so that it builds in a moment.
#![no_std]

pub struct Squares(pub u64);

impl Squares {
    #[inline(never)]
    pub fn sum(&self) -> u64 {
        (0..self.0).filter(|n| n % 3 != 0).fold(0, |sum, n| sum ^ n.wrapping_mul(n))
    }
}
