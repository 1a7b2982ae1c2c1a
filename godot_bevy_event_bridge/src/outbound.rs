//! Bevy's events as Godot signals.

use std::sync::OnceLock;

use bevy_app::Last;
use bevy_ecs::{entity::EntityHashMap, prelude::*};
use bevy_platform::collections::HashMap;
use godot::prelude::*;
use godot_bevy_core::{
    GodotAccess, GodotHost, GodotNodeHandle, IncludeDisabled, has_engine, report,
};

use crate::registry::Registry;

/// A tuple of up to eight values that Godot can take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of signal arguments",
    note = "return `()`, `(value,)` or `(first, second)`, of types that implement `ToGodot`"
)]
pub trait SignalArguments {
    #[doc(hidden)]
    fn to_variants(&self) -> impl AsRef<[Variant]>;
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: ToGodot, $($rest: ToGodot),*)?> SignalArguments for ($($first, $($rest),*)?) {
            #[allow(non_snake_case, reason = "the values are named after their types")]
            fn to_variants(&self) -> impl AsRef<[Variant]> {
                let ($($first, $($rest),*)?) = self;
                [$($first.to_variant(), $($rest.to_variant()),*)?]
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

/// The app's `events` object, for the observers that emit its signals.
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
    arguments: impl Fn(&E) -> A + Send + Sync + 'static,
) {
    let Some(emitter) = Emitter::register::<E>(world, name, IsPerNode(false)) else {
        return;
    };
    world.add_observer(
        move |event: On<E>, published: Option<NonSendMut<Published>>| {
            if let Some(mut published) = published
                && let Some(arguments) = emitter.make(|| arguments(event.event()))
            {
                emitter.emit(&mut published.0, arguments.to_variants().as_ref());
            }
        },
    );
}

pub(crate) fn add_per_node<E: EntityEvent, A: SignalArguments>(
    world: &mut World,
    name: &str,
    arguments: impl Fn(&E) -> A + Send + Sync + 'static,
) {
    let Some(emitter) = Emitter::register::<E>(world, name, IsPerNode(true)) else {
        return;
    };
    if !world.contains_resource::<Despawned>() {
        world.init_resource::<Despawned>();
        world.add_observer(note_despawn);
        (world.resource_mut::<Schedules>()).add_systems(Last, forget_freed);
    }
    let emit = move |event: On<E>,
                     despawned: Res<Despawned>,
                     mut published: If<NonSendMut<Published>>,
                     godot: If<GodotAccess>,
                     handles: Query<&GodotNodeHandle, IncludeDisabled>| {
        let Some(arguments) = emitter.make(|| arguments(event.event())) else {
            return;
        };
        let (Published(events), arguments) = (&mut *published.0, arguments.to_variants());
        let handle = (handles.get(event.event_target()).ok())
            .or_else(|| despawned.0.get(&event.event_target()));
        let of_node = handle.and_then(|it| events.bind().of_nodes.get(&it.instance_id()).cloned());
        if let Some(mut of_node) = of_node {
            emitter.emit(&mut of_node, arguments.as_ref());
        }
        // Only now, because that signal's handler may have freed the node.
        let node = handle.and_then(|&handle| godot.try_get::<Node>(handle));
        emitter.emit(events, &[&[node.to_variant()], arguments.as_ref()].concat());
    };
    world.add_observer(emit);
}

/// The nodes of despawned entities, which live until Godot has emptied its deletion queue.
#[derive(Resource, Default)]
struct Despawned(EntityHashMap<GodotNodeHandle>);

fn note_despawn(
    gone: On<Despawn, GodotNodeHandle>,
    handles: Query<&GodotNodeHandle, IncludeDisabled>,
    mut despawned: ResMut<Despawned>,
) {
    (despawned.0).extend(handles.get(gone.entity).map(|&it| (gone.entity, it)));
}

fn forget_freed(world: &mut World) {
    let is_queued = |handle: &GodotNodeHandle| {
        let node = has_engine().then(|| Gd::<Object>::try_from_instance_id(handle.instance_id()));
        node.is_some_and(|it| it.is_ok_and(|it| it.is_queued_for_deletion()))
    };
    (world.resource_mut::<Despawned>().0).retain(|_, it| is_queued(it));
}

struct Emitter {
    name: String,
    /// A `StringName` cannot be made without an engine.
    signal: OnceLock<StringName>,
}

impl Emitter {
    fn register<E>(world: &mut World, name: &str, kind: IsPerNode) -> Option<Self> {
        Registry::add::<E>(world, name, kind).then(|| Self {
            name: name.to_owned(),
            signal: OnceLock::new(),
        })
    }

    fn make<A>(&self, arguments: impl FnOnce() -> A) -> Option<A> {
        report::guard(
            || format!("making the arguments of the signal `{}`", self.name),
            arguments,
        )
    }

    fn emit(&self, events: &mut Object, arguments: &[Variant]) {
        events.emit_signal(
            self.signal.get_or_init(|| StringName::from(&self.name)),
            arguments,
        );
    }
}
