//! An app's connections. Godot owns each one, so it goes with its object and needs no clean-up.

use std::{
    borrow::Cow,
    fmt,
    hash::{Hash, Hasher},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use bevy_platform::collections::HashMap;
use godot::{builtin::RustCallable, classes::object::ConnectFlags, prelude::*};
use godot_bevy_core::{has_engine, report};

use crate::Emission;

/// Names a connection, for [`GodotSignals::disconnect`](crate::GodotSignals::disconnect).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignalConnection(u64);

pub(crate) enum Repeat {
    Always,
    Once,
}

type Forward = Box<dyn Fn(Emission) + Send + Sync>;

/// An app's connections, which all end when this is dropped.
#[derive(Default)]
pub(crate) struct Connections(Ledger);

/// The object and signal of each connection that Godot still has.
#[derive(Default, Clone)]
struct Ledger(Arc<Mutex<HashMap<SignalConnection, (InstanceId, StringName)>>>);

impl Ledger {
    fn lock(&self) -> MutexGuard<'_, HashMap<SignalConnection, (InstanceId, StringName)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Connections {
    pub fn add(
        &self,
        source: InstanceId,
        signal: &str,
        repeat: Repeat,
        forward: Forward,
    ) -> Option<SignalConnection> {
        // Across apps, because Godot tells a signal's callables apart by this.
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        if !has_engine() {
            return None;
        }
        let Ok(mut object) = Gd::<Object>::try_from_instance_id(source) else {
            report::error(format_args!(
                "cannot connect to `{signal}`, because the object with id {source} was freed"
            ));
            return None;
        };
        let name = StringName::from(signal);
        if !object.has_signal(&name) {
            report_unknown_signal(&object, signal);
            return None;
        }

        let id = SignalConnection(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let link = Link {
            id,
            ledger: self.0.clone(),
            source,
            signal: name.clone(),
            forward,
        };
        let callable = Callable::from_custom(Listener {
            id,
            link: Some(link),
        });
        self.0.lock().insert(id, (source, name.clone()));
        match repeat {
            Repeat::Always => object.connect(&name, &callable),
            Repeat::Once => object.connect_flags(&name, &callable, ConnectFlags::ONE_SHOT),
        };
        Some(id)
    }

    pub fn remove(&self, id: SignalConnection) -> bool {
        let Some((source, signal)) = self.0.lock().remove(&id) else {
            return false;
        };
        let twin = Callable::from_custom(Listener { id, link: None });
        let object = Gd::<Object>::try_from_instance_id(source).ok();
        let connected = object.filter(|object| object.is_connected(&signal, &twin));
        connected
            .map(|mut object| object.disconnect(&signal, &twin))
            .is_some()
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        let ids: Vec<_> = self.0.lock().keys().copied().collect();
        for id in ids {
            self.remove(id);
        }
    }
}

fn report_unknown_signal(object: &Gd<Object>, signal: &str) {
    let signals = object.get_signal_list();
    let names: Vec<_> = signals
        .iter_shared()
        .map(|it| it.get_or_nil("name").to_string())
        .collect();
    report::error(format_args!(
        "{} has no signal `{signal}`. Its signals are: {}",
        report::describe_id(object.instance_id()),
        names.join(", ")
    ));
}

/// Unlike `Callable::from_fn`, this may be called on any thread.
struct Listener {
    id: SignalConnection,
    /// `None` in a twin that only serves to find the original.
    link: Option<Link>,
}

struct Link {
    id: SignalConnection,
    ledger: Ledger,
    source: InstanceId,
    signal: StringName,
    forward: Forward,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.ledger.lock().remove(&self.id);
    }
}

impl RustCallable for Listener {
    fn invoke(&mut self, arguments: &[&Variant]) -> Variant {
        if let Some(link) = &self.link {
            let culprit = || {
                format!(
                    "the mapper of `{}` on {}",
                    link.signal,
                    report::describe_id(link.source)
                )
            };
            report::guard(culprit, || (link.forward)(Emission(arguments)));
        }
        Variant::nil()
    }

    // gdext asks on every call, and by default that allocates.
    fn callable_name(&self) -> Cow<'static, str> {
        Cow::Borrowed("GodotSignals")
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.callable_name())
    }
}

impl PartialEq for Listener {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Hash for Listener {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}
