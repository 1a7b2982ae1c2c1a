//! Finds an app's runner without a bind on its node.
//!
//! gdext binds the node mutably for each notification. If this thread has just had a shared bind
//! that a script's thread has joined, gdext then panics where it should wait.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
};

use godot::obj::InstanceId;

use super::runner::Runner;

thread_local! {
    static RUNNERS: RefCell<Vec<(InstanceId, Weak<Runner>)>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn enter(node: InstanceId, runner: &Rc<Runner>) {
    RUNNERS.with_borrow_mut(|runners| {
        runners.retain(|(other, runner)| *other != node && runner.strong_count() > 0);
        runners.push((node, Rc::downgrade(runner)));
    });
}

pub(super) fn find(node: InstanceId) -> Option<Rc<Runner>> {
    RUNNERS.with_borrow(|runners| runners.iter().find(|(it, _)| *it == node)?.1.upgrade())
}
