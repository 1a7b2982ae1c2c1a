//! An app's connections. Godot owns each one, so it goes with its object.

use std::{
    borrow::Cow,
    fmt,
    hash::{Hash, Hasher},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use bevy_ecs::prelude::*;
use godot::{builtin::RustCallable, prelude::*};
use godot_bevy_core::report;

use crate::{
    Emission,
    ledger::{Ledger, Site},
};

/// Names a connection, for [`GodotSignals::disconnect`](crate::GodotSignals::disconnect).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignalConnection(u64);

#[derive(PartialEq)]
pub(crate) enum Repeat {
    Always,
    Once,
}

/// Returns whether the mapper made an event.
type Forward = Box<dyn Fn(Emission) -> bool + Send + Sync>;

/// An app's connections, which all end when this is dropped.
#[derive(Default)]
pub(crate) struct Connections(SharedLedger);

#[derive(Default, Clone)]
struct SharedLedger(Arc<Mutex<Ledger>>);

impl SharedLedger {
    fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Connections {
    /// `entity` is that of the source, if it is a node.
    pub fn add(
        &self,
        site: Site,
        entity: Option<Entity>,
        repeat: Repeat,
        forward: Forward,
    ) -> Option<SignalConnection> {
        // Across apps, because Godot tells a signal's callables apart by this.
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (source, signal) = (site.source, site.signal.clone());
        let Ok(mut object) = Gd::<Object>::try_from_instance_id(source) else {
            report::error(format_args!(
                "cannot connect to `{signal}`, because the object with id {source} was freed"
            ));
            return None;
        };
        if !object.has_signal(&signal) {
            report_unknown_signal(&object, &signal);
            return None;
        }

        let id = SignalConnection(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let link = Link {
            id,
            ledger: self.0.clone(),
            site: site.clone(),
            repeat,
            forward,
        };
        let callable = Callable::from_custom(Listener {
            id,
            link: Some(link),
        });
        let replaced = self.0.lock().add(id, site, entity);
        self.remove_all(replaced);
        object.connect(&signal, &callable);
        Some(id)
    }

    pub fn remove(&self, id: SignalConnection) -> bool {
        let is_spent = self.0.lock().spent.contains(&id);
        let Some(Site { source, signal, .. }) = self.0.lock().remove(id) else {
            return false;
        };
        let twin = Callable::from_custom(Listener { id, link: None });
        let object = Gd::<Object>::try_from_instance_id(source).ok();
        let connected = object.filter(|object| object.is_connected(&signal, &twin));
        connected
            .map(|mut object| object.disconnect(&signal, &twin))
            .is_some()
            && !is_spent
    }

    fn remove_all(&self, ids: impl IntoIterator<Item = SignalConnection>) {
        ids.into_iter().for_each(|it| _ = self.remove(it));
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        let all = self.0.lock().all();
        self.remove_all(all);
    }
}

/// Ends the connections that are spent, or whose target has been despawned.
pub(crate) fn end_finished(world: &mut World) {
    let connections = world.non_send::<Connections>();
    let finished = connections.0.lock().finished(world);
    connections.remove_all(finished);
}

fn report_unknown_signal(object: &Gd<Object>, signal: &StringName) {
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
    ledger: SharedLedger,
    site: Site,
    repeat: Repeat,
    forward: Forward,
}

impl Link {
    #[inline]
    fn hear(&self, arguments: &[&Variant]) {
        let (site, is_once) = (&self.site, self.repeat == Repeat::Once);
        // It counts as spent meanwhile, because the mapper or another thread may emit again.
        if is_once && !self.ledger.lock().spent.insert(self.id) {
            return;
        }
        let culprit = || {
            let source = report::describe_id(site.source);
            format!("the mapper of `{}` on {source}", site.signal)
        };
        let has_sent = report::guard(culprit, || (self.forward)(Emission { arguments, site }));
        if is_once && has_sent != Some(true) {
            self.ledger.lock().spent.remove(&self.id);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.ledger.lock().remove(self.id);
    }
}

impl RustCallable for Listener {
    fn invoke(&mut self, arguments: &[&Variant]) -> Variant {
        if let Some(link) = &self.link {
            link.hear(arguments);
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
