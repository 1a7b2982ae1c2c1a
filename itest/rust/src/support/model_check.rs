//! proptest for cases that take frames, which its own runner cannot await.

use std::fmt::Debug;

use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::{Config, RngSeed, TestRunner},
};

/// Runs seeded cases, and panics with the smallest failing one that shrinking finds.
///
/// `PROPTEST_CASES` sets how many there are.
pub async fn check_model<S: Strategy>(
    strategy: S,
    mut run: impl AsyncFnMut(&S::Value) -> Result<(), String>,
) {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(0x60d07),
        failure_persistence: None,
        ..Config::default()
    });
    for _ in 0..runner.config().cases {
        let mut case = strategy.new_tree(&mut runner).unwrap();
        let Err(fault) = run(&case.current()).await else {
            continue;
        };
        let mut smallest = (case.current(), fault);
        let mut has_moved = case.simplify();
        while has_moved {
            has_moved = match run(&case.current()).await {
                Ok(()) => case.complicate(),
                Err(fault) => {
                    smallest = (case.current(), fault);
                    case.simplify()
                }
            };
        }
        panic!("{}\nin {:?}", smallest.1, smallest.0);
    }
}

pub fn ensure_eq<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Result<(), String> {
    match found == expected {
        true => Ok(()),
        false => Err(format!(
            "{what}: found {found:?}, but the model has {expected:?}"
        )),
    }
}
