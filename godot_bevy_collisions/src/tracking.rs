//! Gives each entity that detects collisions a sensor, and turns its reports into paired events.

use std::{iter::successors, rc::Rc};

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use godot::prelude::*;
use godot_bevy_core::{
    EXCLUDE_META, EventView, FrameProfile, GodotHost, GodotNodeHandle, Mirrored, NewEntity,
    NodeEntityIndex, NodeRow, NodeTable, Timeline, report,
};

use crate::{
    CollisionStarted, Collisions, DetectCollisions, Touched,
    detector::Flaw,
    reports::Report,
    sensor::{Sensor, warn},
    steps::Steps,
};

impl NodeRow for Sensor {
    type Class = Node;

    fn close(self, entity: Entity, world: &mut DeferredWorld) {
        let steps = world.non_send::<Rc<Steps>>();
        steps.reports.push(entity, Report::AllEnded);
        (steps.overlaps.borrow_mut()).note_departure(None, Some(entity));
    }
}

/// For an entity that detects collisions before it has a node.
pub(crate) fn open_sensor(node: &Gd<Node>, entity: &mut NewEntity) -> Option<Sensor> {
    let steps = || entity.world().non_send::<Rc<Steps>>().clone();
    (entity.has::<DetectCollisions>()).then(|| Sensor::attach(node, entity.id(), steps()))?
}

pub(crate) fn on_add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| {
        if world.contains_non_send::<Rc<Steps>>() {
            attach_if_detecting(world, entity);
        } else if world.contains_non_send::<GodotHost>() {
            report::missing_plugin("`DetectCollisions` does nothing", "GodotCollisionsPlugin");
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
        if let Some(steps) = world.get_non_send::<Rc<Steps>>() {
            steps.reports.push(entity, Report::Cancelled);
            (steps.overlaps.borrow_mut()).note_departure(None, Some(entity));
            world.non_send_mut::<NodeTable<Sensor>>().remove(entity);
            attach_if_detecting(world, entity);
        }
    });
}

fn attach_if_detecting(world: &mut World, entity: Entity) {
    if world.get::<DetectCollisions>(entity).is_none() {
        return;
    }
    if world.get::<Mirrored>(entity).is_some() {
        let steps = world.non_send::<Rc<Steps>>().clone();
        NodeTable::<Sensor>::try_open(world, entity, |node| Sensor::attach(node, entity, steps));
    } else if let Some(handle) = world.get::<GodotNodeHandle>(entity)
        && let Ok(node) = Gd::<Node>::try_from_instance_id(handle.instance_id())
        && successors(Some(node.clone()), |it| it.get_parent()).any(|it| it.has_meta(EXCLUDE_META))
    {
        warn(&node, Flaw::Excluded);
    }
}

pub(crate) fn deliver(world: &mut World) {
    let Some(steps) = world.get_non_send::<Rc<Steps>>() else {
        return;
    };
    steps.apply_departures();
    (steps.overlaps.borrow_mut()).apply_departures(&steps.reports);
    let reports = steps.reports.take();
    if reports.is_empty() {
        return;
    }

    // One view for all, because changing it would apply the observers' commands.
    let (moment, subjects) = (
        world.resource::<Timeline>().now(),
        subjects(world, &reports),
    );
    EventView::scope(world, |view, world| {
        view.show(world, moment, subjects);
        for (entity, report) in reports {
            announce(world, entity, report);
        }
        world.flush();
    });
}

/// Both sides of each collision, which observers must find even if their nodes have been freed.
fn subjects(world: &World, reports: &[(Entity, Report)]) -> Vec<Entity> {
    let (index, collisions) = (
        world.resource::<NodeEntityIndex>(),
        world.resource::<Collisions>(),
    );
    let mut subjects = Vec::with_capacity(2 * reports.len());
    for &(entity, report) in reports {
        subjects.push(entity);
        match report {
            Report::Started(Touched::Node(other)) | Report::Ended(Touched::Node(other)) => {
                subjects.extend(index.get(other));
            }
            Report::Started(_) | Report::Ended(_) => {}
            Report::AllEnded | Report::Cancelled => subjects.extend(collisions.touching(entity)),
        }
    }
    subjects
}

fn announce(world: &mut World, entity: Entity, report: Report) {
    match report {
        Report::Started(touched) => {
            let other = match touched {
                Touched::Node(node) => world.resource::<NodeEntityIndex>().get(node),
                Touched::Entity(other) if world.entities().contains_spawned(other) => Some(other),
                Touched::Entity(_) => return,
            };
            let started = CollisionStarted {
                entity,
                other,
                other_node: touched.node(),
            };
            let own_node = world.get(entity).copied();
            if world.get::<DetectCollisions>(entity).is_some()
                && (world.resource_mut::<Collisions>()).start_at(started, own_node)
            {
                trigger(world, Some(started));
            }
        }
        Report::Ended(other) => {
            let ended = world.resource_mut::<Collisions>().end(entity, other);
            trigger(world, ended);
        }
        Report::AllEnded | Report::Cancelled => {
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
