//! The part of an app that callers outside it use: at any moment, so without its world.

use std::{
    any::Any,
    collections::{BTreeMap, btree_map::Entry},
    fmt::Display,
    mem::take,
    sync::{Arc, OnceLock},
};

use godot::prelude::*;
use parking_lot::Mutex;

use super::{BevyApp, directory};
use crate::{basics::report, mirror::GodotNodeHandle};

/// Serves `send_event`, `send_event_to` and `send_events` on a [`BevyApp`].
///
/// It is called at any moment: from inside the app's own schedules, from inside itself, after the
/// app has ended, and from other threads.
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
    handler: OnceLock<Option<Arc<dyn EventHandler>>>,
    early_calls: Mutex<Vec<EarlyCall>>,
    features: Mutex<BTreeMap<String, Gd<Object>>>,
}

/// Passes a script's call on to the app's handler.
#[inline]
pub(super) fn forward(
    app: &Gd<BevyApp>,
    name: StringName,
    payload: Variant,
    send: impl FnOnce(&dyn EventHandler, &StringName, Variant) -> bool + 'static,
) -> bool {
    if let Some(handler) = directory::handler(app.instance_id_unchecked()) {
        return send(&*handler, &name, payload);
    }
    let payload = snapshot(payload);
    (app.bind().runner.script_side).call(move |handler| match handler {
        Some(handler) => send(handler, &name, payload),
        None => refuse(format_args!("the event `{name}`")),
    })
}

/// Adapts a call from Rust, which needs the handler's own type.
#[inline]
pub(super) fn typed<H: EventHandler>(
    action: impl FnOnce(&H) -> bool,
) -> impl FnOnce(Option<&dyn EventHandler>) -> bool {
    |handler| {
        let handler = handler.and_then(|handler| (handler as &dyn Any).downcast_ref());
        handler.map_or_else(|| refuse("an event from Rust"), action)
    }
}

impl ScriptSide {
    /// Until the app is built, `call` waits in line and counts as accepted.
    #[inline]
    pub fn call(&self, call: impl FnOnce(Option<&dyn EventHandler>) -> bool + 'static) -> bool {
        if self.handler.get().is_none() {
            let mut early_calls = self.early_calls.lock();
            // Another thread may have got here while `open` held the lock.
            if self.handler.get().is_none() {
                early_calls.push(Box::new(call));
                return true;
            }
        }
        call(self.handler.get().and_then(Option::as_deref))
    }

    /// Replays the calls that came early, and lets later ones through.
    pub fn open(&self, node: InstanceId, handler: Option<Arc<dyn EventHandler>>) {
        loop {
            let mut early_calls = self.early_calls.lock();
            if early_calls.is_empty() {
                directory::set_handler(node, handler.clone());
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

    pub fn close(&self, node: InstanceId) {
        // Dropping these may run scripts, so no lock is held.
        let early_calls = take(&mut *self.early_calls.lock());
        let features = take(&mut *self.features.lock());
        self.open(node, None);
        drop((early_calls, features));
    }

    /// Returns whether the name was free.
    pub fn publish(&self, name: &str, object: Gd<Object>) -> bool {
        match self.features.lock().entry(name.to_owned()) {
            Entry::Vacant(entry) => entry.insert(object),
            Entry::Occupied(_) => return false,
        };
        true
    }

    pub fn feature(&self, name: &str) -> Option<Gd<Object>> {
        self.features.lock().get(name).cloned()
    }
}

/// Reports that nothing handles events, and returns `false`.
#[cold]
fn refuse(event: impl Display) -> bool {
    let consequence = format_args!("BevyApp dropped {event}, because no plugin handles events");
    report::missing_plugin(consequence, "EventBridgePlugin");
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
