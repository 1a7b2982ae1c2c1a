//! Gives each entity that detects collisions a sensor, and turns its reports into paired events.

use std::{cell::RefCell, rc::Rc};

use bevy_ecs::{entity::EntityHashSet, lifecycle::HookContext, prelude::*, world::DeferredWorld};
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::{
    EventView, FrameProfile, GodotHost, Mirrored, NewEntity, NodeEntityIndex, NodeRow, NodeTable,
    Timeline, report,
};

use crate::{
    CollisionStarted, Collisions, DetectCollisions,
    sensor::{Report, Sensor},
    unconfirmed::UnconfirmedStarts,
};

/// What the sensors have seen since the last delivery. Godot's signals write here at any moment.
#[derive(Default, Clone)]
pub(crate) struct Reports(Rc<RefCell<Vec<(Entity, Report)>>>);

impl Reports {
    fn push(&self, entity: Entity, report: Report) {
        self.0.borrow_mut().push((entity, report));
    }

    fn attach_sensor(self, entity: Entity, node: Gd<Node>) -> Sensor {
        Sensor::attach(node, move |report| self.push(entity, report))
    }
}

impl NodeRow for Sensor {
    type Class = Node;

    fn close(self, entity: Entity, world: &mut DeferredWorld) {
        world.non_send::<Reports>().push(entity, Report::AllExited);
    }
}

/// For an entity that detects collisions before it has a node.
pub(crate) fn open_sensor(node: &Gd<Node>, entity: &mut NewEntity) -> Option<Sensor> {
    let reports = || entity.world().non_send::<Reports>().clone();
    (entity.has::<DetectCollisions>()).then(|| reports().attach_sensor(entity.id(), node.clone()))
}

pub(crate) fn on_add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| {
        if world.contains_non_send::<Reports>() {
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
        world.non_send_mut::<NodeTable<Sensor>>().remove(entity);
        world.non_send::<Reports>().push(entity, Report::Cancelled);
        attach_if_detecting(world, entity);
    });
}

fn attach_if_detecting(world: &mut World, entity: Entity) {
    if world.get::<DetectCollisions>(entity).is_some() && world.get::<Mirrored>(entity).is_some() {
        let reports = world.non_send::<Reports>().clone();
        NodeTable::<Sensor>::open(world, entity, |node| {
            reports.attach_sensor(entity, node.clone())
        });
    }
}

pub(crate) fn deliver(world: &mut World) {
    let mut reports = world.non_send::<Reports>().0.take();
    let is_idle = reports.is_empty() && world.resource::<UnconfirmedStarts>().is_empty();
    if is_idle || !world.contains_non_send::<GodotHost>() {
        return;
    }
    let step = Engine::singleton().get_physics_frames();
    world
        .resource_mut::<UnconfirmedStarts>()
        .filter(&mut reports, step);
    drop_cancelled(&mut reports);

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

fn drop_cancelled(reports: &mut Vec<(Entity, Report)>) {
    let mut cancelled = EntityHashSet::new();
    reports.reverse();
    reports.retain(|&(entity, report)| {
        if matches!(report, Report::Cancelled) {
            cancelled.insert(entity);
        }
        !cancelled.contains(&entity)
    });
    reports.reverse();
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
            Report::Entered(other) | Report::Exited(other) => {
                subjects.extend(index.get(other.instance_id()));
            }
            Report::AllExited | Report::Cancelled => subjects.extend(collisions.touching(entity)),
        }
    }
    subjects
}

fn announce(world: &mut World, entity: Entity, report: Report) {
    match report {
        Report::Entered(other_node) => {
            let started = CollisionStarted {
                entity,
                other: world
                    .resource::<NodeEntityIndex>()
                    .get(other_node.instance_id()),
                other_node,
            };
            if world.get::<DetectCollisions>(entity).is_some()
                && world.resource_mut::<Collisions>().start(started)
            {
                trigger(world, Some(started));
            }
        }
        Report::Exited(other) => {
            let ended = world.resource_mut::<Collisions>().end(entity, other);
            trigger(world, ended);
        }
        Report::AllExited | Report::Cancelled => {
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
