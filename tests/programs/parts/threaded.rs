use std::ptr::{read_volatile, write_volatile};

#[inline(never)]
fn spin(cell: &mut u64) {
    for i in 0..100_000_000 {
        unsafe { write_volatile(cell, read_volatile(cell).wrapping_mul(2654435761) ^ i) }
    }
}

#[inline(never)]
fn outer() -> u64 {
    let mut cells = [1; 4096];
    spin(&mut cells[7]);
    unsafe { read_volatile(&cells[7]) }
}

fn main() {
    std::thread::spawn(outer).join().unwrap();
}
