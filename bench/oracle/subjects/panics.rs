// Iterators, trait objects, formatting, a thread, and a panic that drops values on its way.
// Rust's own start reads /proc/self/maps, which would take most of the steps.
#![no_main]

use std::collections::BTreeMap;
use std::panic;

trait Shape {
    fn area(&self) -> f64;
}

struct Square(f64);

impl Shape for Square {
    fn area(&self) -> f64 {
        self.0 * self.0
    }
}

#[inline(never)]
fn check(name: &str, limit: usize) -> usize {
    let copies = vec![name.to_owned(); 2];

    assert!(name.len() <= limit, "{} is too long", name);
    copies.len()
}

#[inline(never)]
fn with_large_frame(index: usize) -> usize {
    let bytes = [1u8; 20_000];

    unsafe { std::ptr::read_volatile(&bytes[index % bytes.len()]).into() }
}

#[inline(never)]
fn tally(weigh: &dyn Fn(&str) -> usize) -> usize {
    let mut shapes: BTreeMap<String, Box<dyn Shape>> = BTreeMap::new();

    for side in [1.5, 3.0] {
        let square = Box::new(Square(side));

        shapes.insert(format!("a shape with an area of {}", square.area()), square);
    }
    let mut weights: Vec<usize> = shapes.keys().map(|name| weigh(name)).collect();
    weights.sort();
    weights[0]
}

#[no_mangle]
extern "C" fn main() -> i32 {
    let thread = std::thread::spawn(|| tally(&|name| check(name, 100)));
    let total = thread.join().unwrap();

    panic::set_hook(Box::new(|_| {}));
    assert!(panic::catch_unwind(|| tally(&|name| check(name, with_large_frame(total)))).is_err());
    0
}
