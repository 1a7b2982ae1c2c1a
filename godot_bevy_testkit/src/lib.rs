//! Tests that run inside Godot, over real frames.
//!
//! ```no_run
//! # use bevy_ecs::prelude::*;
//! use godot::prelude::*;
//! use godot_bevy_testkit::{TestContext, godot_test};
//!
//! #[godot_test]
//! async fn a_node_gets_an_entity(test: TestContext) {
//!     let crate_node = test.add(Node2D::new_alloc());
//!     test.frame().await;
//!     assert!(test.entity(&crate_node).is_some());
//! }
//! ```
//!
//! To run them, make a scene whose root is a `GodotTestRunner`, and start it:
//!
//! ```text
//! godot --headless --fixed-fps 60 --path PROJECT res://tests.tscn -- [FILTER]
//! ```
//!
//! A test fails on a panic, a timeout, a node that it leaks, or an error or warning that it did not
//! [expect](TestContext::expect_log). The run ends with `N passed, N failed`, and exits with 1 if a
//! test failed or none ran. Godot reports other leaks only as it exits, so check its output after
//! that line too.

mod context;
mod frames;
mod log;
mod runner;
mod script;
mod watchdog;

use std::{pin::Pin, time::Duration};

pub use context::TestContext;
pub use godot_bevy_derive::godot_test;
#[doc(hidden)]
pub use inventory;

/// What `#[godot_test]` registers.
#[doc(hidden)]
pub struct TestCase {
    pub path: &'static str,
    pub is_ignored: bool,
    pub timeout: Duration,
    pub run: fn(TestContext) -> Pin<Box<dyn Future<Output = ()>>>,
}

inventory::collect!(TestCase);

impl TestCase {
    /// The path without its crate, as `cargo test` shows it.
    fn name(&self) -> &'static str {
        self.path
            .split_once("::")
            .map_or(self.path, |(_, name)| name)
    }

    fn matches(&self, filter: &str) -> bool {
        self.name() == filter || (!self.is_ignored && self.name().contains(filter))
    }
}
