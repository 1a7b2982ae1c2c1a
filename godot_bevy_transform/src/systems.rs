//! The systems, and what they need to know of changes in the world and the tree.

use std::{cell::RefCell, rc::Rc};

use bevy_app::App;
use bevy_ecs::{
    change_detection::Tick, entity_disabling::Disabled, message::MessageCursor, prelude::*,
};
use bevy_transform::prelude::*;
use godot::{
    classes::{AnimatableBody2D, AnimatableBody3D, Engine, RigidBody2D, RigidBody3D},
    prelude::*,
};
use godot_bevy_core::{GodotHost, Liveness, MirrorAppExt, NewEntity, Removals, SceneTreeMessage};

use crate::{
    Teleport, TransformSync,
    body::{Animated, Body, Rigid},
    link::Link,
    readers::Reader,
    spatial::Spatial,
    table::{Moment, Table, Written},
};

pub(crate) fn install(app: &mut App, default_mode: TransformSync) {
    let world = app.world_mut();
    let tables = Tables(Rc::new(RefCell::new(State {
        default_mode,
        flat: Table::new(world.non_send::<Liveness>().clone()),
        solid: Table::new(world.non_send::<Liveness>().clone()),
        frame: 0,
        last_write: Tick::new(0),
        moved: world.query_filtered(),
        switched: world.query_filtered(),
        teleported: world.query_filtered(),
        messages: MessageCursor::default(),
        removed_modes: Removals::default(),
        reparented: Vec::new(),
        to_visit: Vec::new(),
        readers: Vec::new(),
    })));
    tables.add_initializers::<Node2D>(app, |state| &mut state.flat);
    tables.add_initializers::<Node3D>(app, |state| &mut state.solid);
    tables.add_body(app, |state| &mut state.flat, Rigid::<RigidBody2D>);
    tables.add_body(app, |state| &mut state.solid, Rigid::<RigidBody3D>);
    tables.add_body(
        app,
        |state| &mut state.flat,
        Animated::<AnimatableBody2D>::new,
    );
    tables.add_body(
        app,
        |state| &mut state.solid,
        Animated::<AnimatableBody3D>::new,
    );
    app.insert_non_send(tables);
}

/// The system that writes Bevy's edits of `Transform` to the nodes, and then updates
/// `GlobalTransform`.
///
/// The plugin runs it where it is needed. A game may add it between two systems of its own, so that
/// the second finds the nodes where the first has put them.
pub fn write_transforms(world: &mut World) {
    let teleported = with_state(world, State::write);
    // Only now, because observers run.
    for entity in teleported.unwrap_or_default() {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<Teleport>();
        }
    }
}

pub(crate) fn before_step(world: &mut World) {
    write_transforms(world);
    with_state(world, |state, world| {
        state.flat.read_all(world);
        state.solid.read_all(world);
    });
}

pub(crate) fn after_step(world: &mut World) {
    write_transforms(world);
    with_state(world, |state, world| {
        state.flat.read_characters(world);
        state.solid.read_characters(world);
    });
}

/// Once a frame. Reparenting changes a local transform, which cannot wait for a physics step.
pub(crate) fn catch_up(world: &mut World) {
    with_state(world, |state, world| {
        state.frame = state.frame.wrapping_add(1);
        for entity in state.reparented.drain(..) {
            state.flat.read_one(world, entity);
            state.solid.read_one(world, entity);
        }
        state.refresh_globals(world);
    });
}

pub(crate) fn add_readers(world: &mut World, readers: Vec<Reader>) {
    with_state(world, |state, world| {
        state.readers.extend(readers);
        state.refresh_globals(world);
    });
}

fn with_state<R>(world: &mut World, action: impl FnOnce(&mut State, &mut World) -> R) -> Option<R> {
    world.get_non_send::<GodotHost>()?;
    let tables = world.get_non_send::<Tables>()?.clone();
    let mut state = tables.0.borrow_mut();
    state.follow_tree(world);
    Some(action(&mut state, world))
}

/// A non-send resource.
#[derive(Clone)]
struct Tables(Rc<RefCell<State>>);

struct State {
    default_mode: TransformSync,
    flat: Table<Node2D>,
    solid: Table<Node3D>,
    /// Counts up after each `First`.
    frame: u32,
    /// Shared by all the systems that write, so that each edit is looked at once.
    last_write: Tick,
    moved: QueryState<(Entity, &'static Transform), (Changed<Transform>, Allow<Disabled>)>,
    switched: QueryState<Entity, (Changed<TransformSync>, Allow<Disabled>)>,
    teleported: QueryState<Entity, (With<Teleport>, Allow<Disabled>)>,
    messages: MessageCursor<SceneTreeMessage>,
    removed_modes: Removals,
    reparented: Vec<Entity>,
    /// Entities that may have an edit to write, although their `Transform` has not just changed.
    to_visit: Vec<Entity>,
    readers: Vec<Reader>,
}

impl Tables {
    fn add_initializers<N: Spatial>(&self, app: &mut App, table: fn(&mut State) -> &mut Table<N>) {
        let (all, characters) = (self.clone(), self.clone());
        app.add_node_initializer(move |node: Gd<N>, entity: &mut NewEntity| {
            let link = Link::new(node);
            let transform = link.agreed();
            let mut state = all.0.borrow_mut();
            // The end of the entity's last link must not be taken for the end of this one.
            state.follow_tree(entity.world());
            let mode = entity
                .world()
                .get(entity.id())
                .copied()
                .unwrap_or(state.default_mode);
            if entity.has::<Transform>() {
                state.to_visit.push(entity.id());
            }
            let first_frame = state.frame.wrapping_add(1);
            table(&mut state).insert(entity.id(), link, mode, first_frame);
            drop(state);
            entity.insert(transform);
        })
        .add_node_initializer(move |_: Gd<N::Character>, entity| {
            table(&mut characters.0.borrow_mut()).mark_character(entity.id());
        });
    }

    fn add_body<N: Spatial, Class: Inherits<Node>, B: Body + 'static>(
        &self,
        app: &mut App,
        table: fn(&mut State) -> &mut Table<N>,
        body: fn(Gd<Class>) -> B,
    ) {
        let tables = self.clone();
        app.add_node_initializer(move |node, entity| {
            table(&mut tables.0.borrow_mut()).mark_body(entity.id(), body(node));
        });
    }
}

impl State {
    fn follow_tree(&mut self, world: &World) {
        for message in self.messages.read(world.resource()) {
            match *message {
                SceneTreeMessage::Removed { entity, .. } => {
                    self.flat.remove(entity);
                    self.solid.remove(entity);
                }
                SceneTreeMessage::Reparented { entity, .. } => self.reparented.push(entity),
                _ => {}
            }
        }
    }

    /// Returns the entities whose `Teleport` it has used.
    fn write(&mut self, world: &mut World) -> Vec<Entity> {
        let moment = Moment {
            frame: self.frame,
            is_in_step: Engine::singleton().is_in_physics_frame(),
        };
        let since = std::mem::replace(&mut self.last_write, world.change_tick());
        let mut to_undo = Vec::new();
        let mut teleported: Vec<_> = self.teleported.iter(world).collect();
        world.last_change_tick_scope(since, |world| {
            self.follow_modes(world);
            for &entity in &teleported {
                self.flat.prepare_teleport(entity);
                self.solid.prepare_teleport(entity);
            }
            self.to_visit.extend(&teleported);
            let Self { flat, solid, .. } = self;
            let mut write = |(entity, transform)| {
                let written = flat.write(entity, transform, moment);
                if written.or_else(|| solid.write(entity, transform, moment))
                    == Some(Written::Refused)
                {
                    to_undo.push(entity);
                }
            };
            self.moved.iter(world).for_each(&mut write);
            self.to_visit
                .drain(..)
                .filter_map(|it| Some((it, world.get(it)?)))
                .for_each(write);
        });
        world.increment_change_tick();

        for entity in to_undo {
            self.flat.undo(world, entity);
            self.solid.undo(world, entity);
        }
        teleported.retain(|&entity| self.flat.teleport(entity) || self.solid.teleport(entity));
        self.refresh_globals(world);
        teleported
    }

    fn refresh_globals(&mut self, world: &mut World) {
        let mut entities = Vec::new();
        self.readers
            .iter_mut()
            .for_each(|reader| entities.extend(reader.iter(world)));
        if self.readers.len() > 1 {
            entities.sort_unstable();
            entities.dedup();
        }
        for entity in entities {
            if let Some(current) = self
                .flat
                .global(entity)
                .or_else(|| self.solid.global(entity))
                && let Some(mut global) = world.get_mut::<GlobalTransform>(entity)
            {
                global.set_if_neq(current);
            }
        }
    }

    fn follow_modes(&mut self, world: &World) {
        let removed = self
            .removed_modes
            .read(world, world.component_id::<TransformSync>());
        for entity in removed.chain(self.switched.iter(world)) {
            let mode = world.get(entity).copied().unwrap_or(self.default_mode);
            self.flat.set_mode(entity, mode);
            self.solid.set_mode(entity, mode);
            self.to_visit.push(entity);
        }
    }
}
