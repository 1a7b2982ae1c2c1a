//! Gives a root its place and its name, before it enters the tree.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::report;
use godot_bevy_transform::SpatialNode;

use crate::{SceneSource, changes::Patches};

/// Moves `root` to where the entity asks for it. `offset` is where the entities between it and the
/// parent node are, which have no node.
pub(crate) fn place(
    world: &mut World,
    entity: Entity,
    root: &Gd<Node>,
    offset: Option<Transform>,
    (patches, source): (&Patches, &SceneSource),
) {
    let given = world.get::<Transform>(entity).copied();
    let is_changed = patches.has_place() || offset.is_some();
    if given.is_none() && !is_changed {
        return;
    }
    let Some(mut spatial) = SpatialNode::new(root.clone()) else {
        if patches.has_place() || given.is_some_and(|it| it != Transform::IDENTITY) {
            report::warn_in_series(source.to_string(), || {
                format!(
                    "{source} cannot be placed, because its root is a {}; \
                     make that a Node2D, a Node3D or a Control",
                    root.get_class()
                )
            });
        }
        return;
    };
    let placed = spatial.edit(|transform| {
        *transform = given.unwrap_or(*transform);
        patches.place(transform, source);
        *transform = offset.map_or(*transform, |it| it * *transform);
    });
    if let Ok(mut entity) = world.get_entity_mut(entity)
        && is_changed
    {
        // Inserting one would also move a node that the entity is about to lose.
        match entity.get_mut::<Transform>() {
            Some(mut transform) => *transform = placed,
            None => _ = entity.insert(placed),
        }
    }
}

/// Numbers a root whose name a sibling has.
///
/// Godot's own fast names, such as `@Node2D@7`, are refused by a `MultiplayerSpawner`. Its readable
/// ones try every number from 2, which is quadratic.
#[derive(Resource, Default)]
pub(crate) struct Names {
    last_number: u64,
}

impl Names {
    pub fn make_unique(&mut self, root: &mut Node, parent: &Node) {
        let name = GString::from(&root.get_name());
        if !parent.has_node(&NodePath::from(&name)) {
            return;
        }
        let name: String = name.chars().iter().collect();
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        loop {
            self.last_number = self.last_number.max(1) + 1;
            let name = GString::from(&format!("{stem}{}", self.last_number));
            if !parent.has_node(&NodePath::from(&name)) {
                return root.set_name(&StringName::from(&name));
            }
        }
    }
}
