//! Instantiates a scene ahead of its turn, when its children need to know where it will stand.

use bevy_ecs::{entity::EntityHashMap, prelude::*};
use bevy_transform::prelude::*;
use godot::prelude::*;

use crate::{GodotScene, library::Library, placement, request::Requests};

/// Roots that are set up and placed, and wait outside the tree.
#[derive(Default)]
pub(crate) struct EarlyRoots(pub EntityHashMap<EarlyRoot>);

/// Frees the node unless it is taken.
pub(crate) struct EarlyRoot(Option<Gd<Node>>);

impl EarlyRoot {
    pub fn take(mut self) -> Option<Gd<Node>> {
        self.0.take()
    }
}

impl Drop for EarlyRoot {
    fn drop(&mut self) {
        if let Some(root) = self.0.take().filter(Gd::is_instance_valid) {
            root.free();
        }
    }
}

pub(crate) fn on_first_child(
    added: On<Add, Children>,
    unplaced: Query<(), (With<GodotScene>, Without<Transform>)>,
    mut commands: Commands,
) {
    let entity = added.entity;
    if unplaced.contains(entity) {
        commands.queue(move |world: &mut World| _ = instantiate(world, entity));
    }
}

/// Gives a waiting entity its `Transform`. A scene that fails is reported when its turn comes.
pub(crate) fn instantiate(world: &mut World, entity: Entity) -> Option<()> {
    if !Requests::<GodotScene>::is_waiting(world, entity)
        || world.get::<Transform>(entity).is_some()
        || world.non_send::<EarlyRoots>().0.contains_key(&entity)
    {
        return None;
    }
    let scene = world.get::<GodotScene>(entity)?;
    let source = scene.source().clone();
    let packed = world.non_send::<Library>().get(&source).ok()?;
    let (patches, root) = (scene.changes.spend_place(), packed.instantiate()?);
    patches.set_up(&root, &source);
    let early = EarlyRoot(Some(root.clone()));
    world.non_send_mut::<EarlyRoots>().0.insert(entity, early);
    if root.is_instance_valid() {
        let no_offset = Some(Transform::IDENTITY);
        placement::place(world, entity, &root, no_offset, (&patches, &source));
    }
    Some(())
}
