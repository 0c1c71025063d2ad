// Maps, text, sorting, threads and panics, for as many rounds as the argument says.
use std::collections::HashMap;

#[inline(never)]
fn handle(number: usize) -> usize {
    let mut orders: HashMap<String, usize> = HashMap::new();
    for i in 0..2000 {
        *orders.entry(format!("order {}", i * number % 997)).or_default() += i;
    }
    let mut names: Vec<_> = orders.into_keys().collect();
    names.sort();
    assert!(number % 8 != 0);
    names.concat().len()
}

fn main() {
    let rounds: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    std::panic::set_hook(Box::new(|_| {}));
    let serve = move || (0..rounds).filter_map(|n| std::panic::catch_unwind(|| handle(n)).ok()).sum::<usize>();
    let worker = std::thread::spawn(serve);
    assert_eq!(serve(), worker.join().unwrap());
}
