//! A property of a generated class, which reports its own changes.
//!
//! The node shares the value with the apps that sync it, so that they need no bind on the node.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use crossbeam_channel::Sender;
use godot::{
    meta::{GodotConvert, shape::GodotShape},
    register::property::{Export, Var},
};
use parking_lot::Mutex;
use smallvec::SmallVec;

/// Setters may run on a script's thread.
pub struct Live<T>(Arc<Mutex<Shared<T>>>);

struct Shared<T> {
    value: T,
    /// One for each app that imports the value.
    watchers: SmallVec<[Watcher; 1]>,
    last_watcher: u32,
}

struct Watcher {
    id: u32,
    inbox: Sender<Entity>,
    entity: Entity,
    /// Cleared by a report, so that an inbox gets at most one until it has looked.
    is_armed: bool,
}

impl<T> Shared<T> {
    /// Reports an edit to all but its `author`.
    #[inline]
    fn notify(&mut self, author: Option<u32>) {
        for watcher in self.watchers.iter_mut().filter(|it| Some(it.id) != author) {
            if std::mem::take(&mut watcher.is_armed) {
                // The app may be ending.
                let _ = watcher.inbox.send(watcher.entity);
            }
        }
    }
}

impl<T: Clone> Live<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(Shared {
            value,
            watchers: SmallVec::new(),
            last_watcher: 0,
        })))
    }

    pub fn get(&self) -> T {
        self.0.lock().value.clone()
    }

    /// With an `inbox`, the next edit sends it `entity`.
    pub(super) fn subscribe(
        &self,
        inbox: Option<&Sender<Entity>>,
        entity: Entity,
    ) -> Subscription<T> {
        let mut shared = self.0.lock();
        shared.last_watcher = shared.last_watcher.wrapping_add(1);
        let id = shared.last_watcher;
        shared.watchers.extend(inbox.map(|inbox| Watcher {
            id,
            inbox: inbox.clone(),
            entity,
            is_armed: true,
        }));
        Subscription {
            shared: self.0.clone(),
            id,
        }
    }
}

/// One app's access to a [`Live`] value.
pub struct Subscription<T> {
    shared: Arc<Mutex<Shared<T>>>,
    id: u32,
}

impl<T: Clone> Subscription<T> {
    /// Also has the next edit reported.
    #[inline]
    pub(super) fn get(&self) -> T {
        let mut shared = self.shared.lock();
        let own = shared.watchers.iter_mut().filter(|it| it.id == self.id);
        own.for_each(|it| it.is_armed = true);
        shared.value.clone()
    }

    #[inline]
    pub(super) fn set(&self, value: T) {
        let mut shared = self.shared.lock();
        shared.value = value;
        shared.notify(Some(self.id));
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        self.shared.lock().watchers.retain(|it| it.id != self.id);
    }
}

impl<T: GodotConvert> GodotConvert for Live<T> {
    type Via = T::Via;

    fn godot_shape() -> GodotShape {
        T::godot_shape()
    }
}

impl<T: Var> Var for Live<T> {
    type PubType = T::PubType;

    fn var_get(field: &Self) -> T::Via {
        T::var_get(&field.0.lock().value)
    }

    fn var_set(field: &mut Self, value: T::Via) {
        let mut shared = field.0.lock();
        T::var_set(&mut shared.value, value);
        shared.notify(None);
    }

    fn var_pub_get(field: &Self) -> T::PubType {
        T::var_pub_get(&field.0.lock().value)
    }

    fn var_pub_set(field: &mut Self, value: T::PubType) {
        let mut shared = field.0.lock();
        T::var_pub_set(&mut shared.value, value);
        shared.notify(None);
    }
}

impl<T: Export> Export for Live<T> {}
