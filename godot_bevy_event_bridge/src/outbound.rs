//! Bevy's events as Godot signals.

use std::sync::OnceLock;

use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use bevy_platform::collections::HashMap;
use godot::prelude::*;
use godot_bevy_core::{GodotAccess, GodotHost, GodotNodeHandle, report};

use crate::registry::Registry;

/// A tuple of up to eight values that Godot can take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of signal arguments",
    note = "return `()`, `(value,)` or `(first, second)`, of types that implement `ToGodot`"
)]
pub trait SignalArguments {
    /// The arguments, after one that is left null.
    #[doc(hidden)]
    fn after_nil(self) -> impl AsMut<[Variant]>;
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: ToGodot, $($rest: ToGodot),*)?> SignalArguments for ($($first, $($rest),*)?) {
            #[allow(non_snake_case, reason = "the values are named after their types")]
            fn after_nil(self) -> impl AsMut<[Variant]> {
                let ($($first, $($rest),*)?) = self;
                [Variant::nil(), $($first.to_variant(), $($rest.to_variant()),*)?]
            }
        }
        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H);

/// Has a signal for each event that Rust has registered with `add_godot_signal` or
/// `add_godot_entity_signal`. It is `BevyAppSingleton.events`.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
struct BevyEvents {
    base: Base<RefCounted>,
    entity_signals: Vec<StringName>,
    /// The signals are not on the nodes themselves, since a handler may free its node.
    of_nodes: HashMap<InstanceId, Gd<BevyEvents>>,
}

#[godot_api]
impl IRefCounted for BevyEvents {
    // Godot offers only a class's own signals as properties.
    fn on_get(&self, property: StringName) -> Option<Variant> {
        let this = self.base();
        this.has_user_signal(&property)
            .then(|| Signal::from_object_signal(&*this, &property).to_variant())
    }
}

#[godot_api]
impl BevyEvents {
    /// An object with the entity signals of `node` alone. It lasts as long as the node.
    #[func]
    fn of(&mut self, node: Gd<Node>) -> Gd<BevyEvents> {
        if self.of_nodes.len() == self.of_nodes.capacity() {
            self.of_nodes.retain(|id, _| id.lookup_validity());
            self.of_nodes.reserve(self.of_nodes.len());
        }
        let of_node = self.of_nodes.entry(node.instance_id());
        of_node
            .or_insert_with(|| Self::new(&self.entity_signals, Vec::new()))
            .clone()
    }

    fn new(signals: &[StringName], entity_signals: Vec<StringName>) -> Gd<Self> {
        let mut events = Gd::from_init_fn(|base| Self {
            base,
            entity_signals,
            of_nodes: HashMap::new(),
        });
        for signal in signals {
            events.add_user_signal(&GString::from(signal));
        }
        events
    }
}

/// A non-send resource.
struct Published(Gd<BevyEvents>);

/// What the registry has on a signal.
struct IsPerNode(bool);

pub(crate) fn publish(world: &mut World) {
    let registry = world
        .remove_resource::<Registry<IsPerNode>>()
        .unwrap_or_default()
        .into_entries();
    let all: Vec<_> = registry.keys().map(StringName::from).collect();
    let per_node = registry.iter().filter(|(_, entry)| entry.value.0);
    let events = BevyEvents::new(&all, per_node.map(|(name, _)| name.into()).collect());
    world
        .non_send::<GodotHost>()
        .publish("events", events.clone());
    world.insert_non_send(Published(events));
}

pub(crate) fn add<E: Event, A: SignalArguments>(
    world: &mut World,
    name: &str,
    target: Option<fn(&E) -> Entity>,
    arguments: impl Fn(&E) -> A + Send + Sync + 'static,
) {
    if !Registry::add::<E>(world, name, IsPerNode(target.is_some())) {
        return;
    }
    // A `StringName` cannot be made without an engine.
    let (name, signal) = (name.to_owned(), OnceLock::new());
    let emit = move |event: On<E>,
                     published: If<NonSend<Published>>,
                     godot: If<GodotAccess>,
                     handles: Query<&GodotNodeHandle, Allow<Disabled>>| {
        let culprit = || format!("making the arguments of the signal `{name}`");
        let Some(mut arguments) = report::guard(culprit, || arguments(event.event()).after_nil())
        else {
            return;
        };
        let (signal, arguments) = (
            signal.get_or_init(|| StringName::from(&name)),
            arguments.as_mut(),
        );
        let mut events = published.0.0.clone();
        let Some(target) = target else {
            events.emit_signal(signal, &arguments[1..]);
            return;
        };
        if let Ok(&handle) = handles.get(target(event.event())) {
            let of_node = events.bind().of_nodes.get(&handle.instance_id()).cloned();
            if let Some(mut of_node) = of_node {
                of_node.emit_signal(signal, &arguments[1..]);
            }
            // Only now, because that signal's handler may have freed the node.
            arguments[0] = godot.try_get::<Node>(handle).to_variant();
        }
        events.emit_signal(signal, arguments);
    };
    world.add_observer(emit);
}
