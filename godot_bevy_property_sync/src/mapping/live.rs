//! A property of a generated class, which reports its own changes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bevy_ecs::prelude::*;
use godot::{
    meta::{GodotConvert, shape::GodotShape},
    register::property::{Export, Var},
};
use smallvec::SmallVec;

/// The entities whose nodes were edited. Setters may run on a script's thread.
#[derive(Default)]
pub struct Inbox(Mutex<Vec<Entity>>);

impl Inbox {
    pub fn lock(&self) -> MutexGuard<'_, Vec<Entity>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Live<T> {
    value: T,
    watchers: Watchers,
}

impl<T> Live<T> {
    pub fn new(value: T) -> Self {
        Self {
            value,
            watchers: Watchers::default(),
        }
    }

    pub fn get(&self) -> &T {
        &self.value
    }

    pub fn slot(&mut self) -> Slot<'_, T> {
        Slot {
            value: &mut self.value,
            watchers: Some(&mut self.watchers),
        }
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
        T::var_get(&field.value)
    }

    fn var_set(field: &mut Self, value: T::Via) {
        T::var_set(&mut field.value, value);
        field.watchers.notify(None);
    }

    fn var_pub_get(field: &Self) -> T::PubType {
        T::var_pub_get(&field.value)
    }

    fn var_pub_set(field: &mut Self, value: T::PubType) {
        T::var_pub_set(&mut field.value, value);
        field.watchers.notify(None);
    }
}

impl<T: Export> Export for Live<T> {}

/// Where a node stores a live property.
pub struct Slot<'a, T> {
    pub(super) value: &'a mut T,
    /// `None` in a hand-written class.
    pub(super) watchers: Option<&'a mut Watchers>,
}

impl<'a, T> Slot<'a, T> {
    pub fn plain(value: &'a mut T) -> Self {
        Self {
            value,
            watchers: None,
        }
    }
}

/// One for each app that mirrors the node.
#[derive(Default)]
pub(super) struct Watchers(SmallVec<[Watcher; 1]>);

struct Watcher {
    inbox: Weak<Inbox>,
    entity: Entity,
    /// Cleared by a report, so that an inbox gets at most one until it has looked. A watcher whose
    /// entity has gone is thus silent without being removed.
    is_armed: bool,
}

impl Watchers {
    /// Has the next edit reported to `inbox`.
    #[inline]
    pub fn arm(&mut self, inbox: &Arc<Inbox>, entity: Entity) {
        if let Some(watcher) = self.0.iter_mut().find(|it| it.reports_to(inbox)) {
            (watcher.entity, watcher.is_armed) = (entity, true);
            return;
        }
        self.0.retain(|watcher| watcher.inbox.strong_count() > 0);
        self.0.push(Watcher {
            inbox: Arc::downgrade(inbox),
            entity,
            is_armed: true,
        });
    }

    /// Reports an edit to all but its `author`.
    #[inline]
    pub fn notify(&mut self, author: Option<&Arc<Inbox>>) {
        for watcher in &mut self.0 {
            if watcher.is_armed && !author.is_some_and(|author| watcher.reports_to(author)) {
                watcher.is_armed = false;
                if let Some(inbox) = watcher.inbox.upgrade() {
                    inbox.lock().push(watcher.entity);
                }
            }
        }
    }
}

impl Watcher {
    fn reports_to(&self, inbox: &Arc<Inbox>) -> bool {
        std::ptr::eq(self.inbox.as_ptr(), Arc::as_ptr(inbox))
    }
}
