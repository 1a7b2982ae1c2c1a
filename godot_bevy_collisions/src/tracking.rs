//! Gives each entity that detects collisions a sensor, and turns what it sees into paired events.

use std::{cell::RefCell, mem::take, rc::Rc};

use bevy_ecs::{
    entity::{EntityHashMap, EntityIndexSet},
    lifecycle::HookContext,
    message::MessageCursor,
    prelude::*,
    world::DeferredWorld,
};
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::{
    FrameProfile, GodotHost, GodotNodeHandle, NodeEntityIndex, SceneTreeMessage, mirror_new_nodes,
    node_class, report,
};

use crate::{
    CollisionStarted, Collisions, DetectCollisions,
    doubts::{Doubts, Witness},
    sensor::{Sensor, Sighting},
};

/// A non-send resource.
#[derive(Default)]
pub(crate) struct Sensors {
    /// Each with its serial number.
    attached: EntityHashMap<(u64, Sensor)>,
    last_serial: u64,
    /// They detect collisions, but have no node.
    waiting: EntityIndexSet,
    sightings: Rc<RefCell<Vec<(Witness, Sighting)>>>,
    doubts: Doubts,
    messages: MessageCursor<SceneTreeMessage>,
}

pub(crate) fn on_add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| {
        if world.contains_non_send::<Sensors>() {
            attach(world, entity);
        } else if world.contains_non_send::<GodotHost>() {
            report::error(
                "`DetectCollisions` does nothing: add `GodotDefaultPlugins` or \
                 `GodotCollisionsPlugin` in the `#[bevy_app]` function",
            );
        }
    });
}

/// The ends are queued here, so that they come before the entity's own observers are despawned.
pub(crate) fn on_remove(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(mut collisions) = world.get_resource_mut::<Collisions>() else {
        return;
    };
    for ended in collisions.end_all(entity) {
        world.trigger(ended);
    }
    world.commands().queue(move |world: &mut World| {
        let mut sensors = world.non_send_mut::<Sensors>();
        sensors.attached.remove(&entity);
        sensors.waiting.swap_remove(&entity);
        attach(world, entity);
    });
}

/// A bullet that a script adds in this step may hit and free itself before the next `First`. By
/// then it is too late for its carriers.
pub(crate) fn expect_newcomers(world: &mut World) {
    if let Some(host) = world.get_non_send::<GodotHost>()
        && !world.non_send::<Sensors>().attached.is_empty()
    {
        host.defer(mirror_new_nodes);
    }
}

pub(crate) fn deliver(world: &mut World) {
    let (left, arrived) = follow_tree(world);
    arrived.into_iter().for_each(|it| attach(world, it));

    let mut sensors = world.non_send_mut::<Sensors>();
    let mut sightings = sensors.sightings.take();
    if !sightings.is_empty() || !sensors.doubts.is_empty() {
        let step = Engine::singleton().get_physics_frames();
        sensors.doubts.sift(&mut sightings, step);
    }
    for ((entity, serial), sighting) in sightings {
        let sensor = world.non_send::<Sensors>().attached.get(&entity);
        if sensor.is_some_and(|(current, _)| *current == serial) {
            announce(world, entity, sighting);
        }
    }
    // Last, so that a node that was freed on impact still reports that impact.
    for &(entity, node) in &left {
        let mut sensors = world.non_send_mut::<Sensors>();
        if (sensors.attached.get(&entity)).is_some_and(|(_, it)| it.node() == node) {
            sensors.attached.remove(&entity);
            sensors.waiting.insert(entity);
            announce(world, entity, Sighting::Blinded);
        }
    }
    world.flush();
    // They may have been given another node.
    left.into_iter().for_each(|(it, _)| attach(world, it));
}

/// The entities with a sensor that have lost their node, and the waiting ones that have got one.
fn follow_tree(world: &mut World) -> (Vec<(Entity, GodotNodeHandle)>, Vec<Entity>) {
    let (mut left, mut arrived) = (Vec::new(), Vec::new());
    let mut cursor = take(&mut world.non_send_mut::<Sensors>().messages);
    let (sensors, messages) = (world.non_send::<Sensors>(), world.resource());
    if sensors.attached.is_empty() && sensors.waiting.is_empty() {
        cursor.clear(messages);
    }
    for message in cursor.read(messages) {
        match *message {
            SceneTreeMessage::Removed { entity, node }
                if sensors.attached.contains_key(&entity) =>
            {
                left.push((entity, node));
            }
            SceneTreeMessage::Added { entity, .. } if sensors.waiting.contains(&entity) => {
                arrived.push(entity);
            }
            _ => {}
        }
    }
    world.non_send_mut::<Sensors>().messages = cursor;
    (left, arrived)
}

fn attach(world: &mut World, entity: Entity) {
    let has_sensor = world.non_send::<Sensors>().attached.contains_key(&entity);
    if has_sensor || world.get::<DetectCollisions>(entity).is_none() {
        return;
    }
    // Only a mirrored node's leaving is announced.
    let node = node_class(world, entity)
        .and(world.get::<GodotNodeHandle>(entity))
        .and_then(|it| Gd::<Node>::try_from_instance_id(it.instance_id()).ok());
    let mut sensors = world.non_send_mut::<Sensors>();
    let Some(node) = node else {
        sensors.waiting.insert(entity);
        return;
    };
    sensors.waiting.swap_remove(&entity);
    sensors.last_serial += 1;
    let (serial, sightings) = (sensors.last_serial, sensors.sightings.clone());
    let note = move |sighting| sightings.borrow_mut().push(((entity, serial), sighting));
    sensors
        .attached
        .insert(entity, (serial, Sensor::attach(node, note)));
}

fn announce(world: &mut World, entity: Entity, sighting: Sighting) {
    match sighting {
        Sighting::Entered(other_node) => {
            let started = CollisionStarted {
                entity,
                other: world
                    .resource::<NodeEntityIndex>()
                    .get(other_node.instance_id()),
                other_node,
            };
            if world.resource_mut::<Collisions>().start(started) {
                trigger(world, Some(started));
            }
        }
        Sighting::Exited(other) => {
            let ended = world.resource_mut::<Collisions>().end(entity, other);
            trigger(world, ended);
        }
        Sighting::Blinded => {
            let ended = world.resource_mut::<Collisions>().end_all(entity);
            trigger(world, ended);
        }
    }
}

fn trigger<E: for<'a> Event<Trigger<'a>: Default>>(
    world: &mut World,
    events: impl IntoIterator<Item = E>,
) {
    for event in events {
        FrameProfile::count_events(world, 1);
        world.trigger(event);
    }
}
