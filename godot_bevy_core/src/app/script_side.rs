//! The part of an app that callers outside it use: at any moment, so without its world.

use std::{
    any::Any,
    collections::{BTreeMap, btree_map::Entry},
    fmt::Display,
    mem::take,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use godot::prelude::*;

use crate::{GodotNodeHandle, report};

/// Serves `send_event`, `send_event_to` and `send_events` on a [`BevyApp`](crate::BevyApp).
///
/// It is called at any moment: from inside the app's own schedules, from inside itself, after the
/// app has ended and, with `experimental-threads`, from other threads.
pub trait EventHandler: Any + Send + Sync {
    /// Takes one event, and returns whether it was accepted.
    fn send(&self, name: &StringName, payload: Variant) -> bool;

    /// Takes one event for the entity of `node`, and returns whether it was accepted.
    fn send_to(&self, node: GodotNodeHandle, name: &StringName, payload: Variant) -> bool;

    /// Takes an event for each element of `payloads`, and returns whether all were accepted.
    fn send_many(&self, name: &StringName, payloads: Variant) -> bool;
}

type EarlyCall = Box<dyn FnOnce(Option<&dyn EventHandler>) -> bool>;

#[derive(Default)]
pub(super) struct ScriptSide {
    /// Unset until the app is built. Then `None`, if no plugin handles events.
    handler: OnceLock<Option<Box<dyn EventHandler>>>,
    early_calls: Mutex<Vec<EarlyCall>>,
    features: Mutex<BTreeMap<String, Gd<Object>>>,
}

impl ScriptSide {
    #[inline]
    pub fn send(&self, name: StringName, payload: Variant) -> bool {
        self.forward(name, payload, |handler, name, it| handler.send(name, it))
    }

    /// Takes a `Variant`, because gdext would abort the script over an argument of another type.
    pub fn send_to(&self, node: &Variant, name: StringName, payload: Variant) -> bool {
        // A freed object is false. This takes far fewer engine calls than making a `Gd`.
        let id = node.booleanize().then(|| node.object_id()).flatten();
        let Some(node) = id.map(GodotNodeHandle::from_instance_id) else {
            report::warn(format_args!(
                "the event `{name}` was dropped: the first argument of `send_event_to` must be a \
                 node that has not been freed"
            ));
            return false;
        };
        self.forward(name, payload, move |handler, name, it| {
            handler.send_to(node, name, it)
        })
    }

    pub fn send_many(&self, name: StringName, payloads: Variant) -> bool {
        self.forward(name, payloads, |handler, name, it| {
            handler.send_many(name, it)
        })
    }

    #[inline]
    fn forward(
        &self,
        name: StringName,
        payload: Variant,
        send: impl FnOnce(&dyn EventHandler, &StringName, Variant) -> bool + 'static,
    ) -> bool {
        let payload = match self.handler.get() {
            Some(_) => payload,
            None => snapshot(payload),
        };
        self.call(move |handler| match handler {
            Some(handler) => send(handler, &name, payload),
            None => refuse(format_args!("the event `{name}`")),
        })
    }

    #[inline]
    pub fn call(&self, call: impl FnOnce(Option<&dyn EventHandler>) -> bool + 'static) -> bool {
        if self.handler.get().is_none() {
            let mut early_calls = lock(&self.early_calls);
            // Another thread may have got here while `open` held the lock.
            if self.handler.get().is_none() {
                early_calls.push(Box::new(call));
                return true;
            }
        }
        call(self.handler.get().and_then(Option::as_deref))
    }

    /// Replays the calls that came early, and lets later ones through. Only the first call counts.
    pub fn open(&self, handler: Option<Box<dyn EventHandler>>) {
        loop {
            let mut early_calls = lock(&self.early_calls);
            if early_calls.is_empty() {
                self.handler.get_or_init(|| handler);
                return;
            }
            let calls = take(&mut *early_calls);
            drop(early_calls);
            for call in calls {
                call(handler.as_deref());
            }
        }
    }

    pub fn close(&self) {
        drop(take(&mut *lock(&self.early_calls)));
        self.open(None);
        let features = take(&mut *lock(&self.features));
        drop(features);
    }

    /// Returns whether the name was free.
    pub fn publish(&self, name: &str, object: Gd<Object>) -> bool {
        match lock(&self.features).entry(name.to_owned()) {
            Entry::Vacant(entry) => entry.insert(object),
            Entry::Occupied(_) => return false,
        };
        true
    }

    pub fn feature(&self, name: &str) -> Option<Gd<Object>> {
        lock(&self.features).get(name).cloned()
    }
}

/// Reports that nothing handles events, and returns `false`.
#[cold]
pub(super) fn refuse(event: impl Display) -> bool {
    report::error(format_args!(
        "BevyApp dropped {event}, because no plugin handles events: \
         add `GodotCorePlugins` or `EventBridgePlugin` in the `#[bevy_app]` function"
    ));
    false
}

/// A copy that later edits by the script cannot reach.
fn snapshot(payload: Variant) -> Variant {
    match payload.get_type() {
        VariantType::ARRAY | VariantType::DICTIONARY => {
            payload.call("duplicate", &[true.to_variant()])
        }
        // The packed arrays come last among the types.
        kind if kind.ord() > VariantType::ARRAY.ord() => payload.call("duplicate", &[]),
        _ => payload,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
