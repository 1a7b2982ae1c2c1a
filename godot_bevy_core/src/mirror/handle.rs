//! Handles, and the index that follows them.

use std::borrow::Borrow;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use bevy_reflect::prelude::*;
use godot::prelude::*;

use super::lifecycle::{on_handle_despawn, on_handle_insert, on_handle_remove};

/// Refers to a node from any thread. Use [`GodotAccess`](super::GodotAccess) to get the node.
///
/// As a component, it makes its entity the node's one entity:
///
/// - An entity that is given a handle *adopts* the node once that is in the tree, and keeps the
///   components it came with. An entity that had the node before is treated as detached.
/// - Despawning the entity queues the node for deletion, unless it is an internal child or `First`
///   has found it detached.
/// - Removing or replacing the handle leaves the node alive, and without an entity until it next
///   enters the tree.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot::prelude::*;
/// # use godot_bevy_core::prelude::*;
/// # #[derive(Component)]
/// # struct Health(i32);
/// fn add_dummy(commands: &mut Commands, level: &mut Gd<Node>) {
///     let dummy = Node2D::new_alloc();
///     commands.spawn((GodotNodeHandle::new(&dummy), Health(10)));
///     level.add_child(&dummy);
/// }
/// ```
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq, Hash)]
// Not `Component`: a tool that copied it to another entity would take the node from this one.
#[reflect(opaque, Debug, Clone, PartialEq, Hash)]
#[component(immutable, clone_behavior = Ignore)]
#[component(on_insert = on_handle_insert)]
#[component(on_remove = on_handle_remove, on_despawn = on_handle_despawn)]
pub struct GodotNodeHandle(InstanceId);

impl GodotNodeHandle {
    /// A handle to `node`, which may be a `Gd` or a reference to one.
    pub fn new<T: Inherits<Node>>(node: impl Borrow<Gd<T>>) -> Self {
        Self(node.borrow().instance_id_unchecked())
    }

    /// A handle to the node with this id.
    pub fn from_instance_id(id: InstanceId) -> Self {
        Self(id)
    }

    /// The node's id.
    pub fn instance_id(self) -> InstanceId {
        self.0
    }
}

/// Finds the entity of a node.
///
/// It follows the [`GodotNodeHandle`] components. The entity of a node that was freed or detached
/// is still found until the end of `First`.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot::prelude::*;
/// # use godot_bevy_core::prelude::*;
/// fn entity_of(index: &NodeEntityIndex, node: &Gd<Node>) -> Option<Entity> {
///     index.get(node.instance_id())
/// }
/// ```
#[derive(Resource, Debug, Default)]
pub struct NodeEntityIndex(pub(super) HashMap<InstanceId, Entity>);

impl NodeEntityIndex {
    /// The entity of the node with this id.
    pub fn get(&self, id: InstanceId) -> Option<Entity> {
        self.0.get(&id).copied()
    }

    /// How many nodes have an entity.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no node has an entity.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets the node, unless another entity has taken it.
    pub(super) fn release(&mut self, id: InstanceId, entity: Entity) {
        if let Some(other) = self.0.remove(&id).filter(|&it| it != entity) {
            self.0.insert(id, other);
        }
    }
}
