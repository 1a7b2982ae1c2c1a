//! Finds an app's parts without a bind on its node.
//!
//! With threads, a bind costs more than sending an event does. gdext also binds the node mutably
//! for each notification, which fails while a mapper holds a shared bind.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
    sync::Arc,
};

use godot::obj::InstanceId;
use parking_lot::RwLock;

use super::{EventHandler, runner::Runner};

thread_local! {
    static RUNNERS: RefCell<Vec<(InstanceId, Weak<Runner>)>> = const { RefCell::new(Vec::new()) };
}

static HANDLERS: RwLock<Vec<(InstanceId, Arc<dyn EventHandler>)>> = RwLock::new(Vec::new());

pub(super) fn add_runner(node: InstanceId, runner: &Rc<Runner>) {
    RUNNERS.with_borrow_mut(|runners| {
        runners.retain(|(other, runner)| *other != node && runner.strong_count() > 0);
        runners.push((node, Rc::downgrade(runner)));
    });
}

pub(super) fn runner(node: InstanceId) -> Option<Rc<Runner>> {
    RUNNERS.with_borrow(|runners| runners.iter().find(|(it, _)| *it == node)?.1.upgrade())
}

pub(super) fn set_handler(node: InstanceId, handler: Option<Arc<dyn EventHandler>>) {
    let mut handlers = HANDLERS.write();
    handlers.retain(|(other, _)| *other != node);
    handlers.extend(handler.map(|it| (node, it)));
}

/// Only a running app has one.
#[inline]
pub(super) fn handler(node: InstanceId) -> Option<Arc<dyn EventHandler>> {
    let handlers = HANDLERS.read();
    Some(handlers.iter().find(|(it, _)| *it == node)?.1.clone())
}
