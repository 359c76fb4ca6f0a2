//! fxtranslate's batch path, which only its Rust crate has. Build it as an example of that crate.
//!
//! The arguments are the model's file and the vocabulary's. Each line of input is a batch: token
//! ids, with commas between the sentences. Each line of output is its answer in JSON.

use fxtranslate::engine::Engine;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let engine = Engine::load(&arguments[1], &arguments[2], &arguments[2]).unwrap();
    for line in std::io::stdin().lines() {
        let batch: Vec<Vec<u32>> = line
            .unwrap()
            .split(',')
            .map(|ids| ids.split_whitespace().map(|id| id.parse().unwrap()).collect())
            .collect();
        println!("{:?}", engine.greedy_batch(&batch));
    }
}
