// about: Rust, whose threads have alternate signal stacks and whose large frames are probed
// build: rustc -O $PARTS/threaded.rs -o prog
// record: -F 4000
// expect: [^;]+;[^;]+;.*;threaded::outer;threaded::spin
// end: root
