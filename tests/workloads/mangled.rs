// Spins in mangled::shapes::fill.
mod shapes {
    #[inline(never)]
    pub fn fill(cell: &mut u64, turns: u64) {
        for turn in 0..turns {
            unsafe { std::ptr::write_volatile(cell, turn) };
        }
    }
}

fn main() {
    shapes::fill(&mut 0, 500_000_000);
}
