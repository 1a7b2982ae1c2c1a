//! The plain components of a mirrored entity.

use std::{num::NonZeroU32, sync::Arc};

use bevy_ecs::{
    entity::{ComponentCloneCtx, SourceComponent},
    prelude::*,
};
use bevy_reflect::prelude::*;
use godot::prelude::*;

use super::{
    classes::Classes,
    lifecycle::{self, Links, State},
};

/// The entity mirrors a node that is in the tree.
///
/// An entity that is still waiting for its node has a handle, but not this. Insert it yourself only
/// in a test with no engine.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_core::prelude::*;
/// fn greet(arrivals: Query<&Name, Added<Mirrored>>) {
///     arrivals.iter().for_each(|name| println!("{name} is in the tree"));
/// }
/// ```
#[derive(Component, Debug, Default, Clone, Copy)]
#[component(immutable, on_remove = lifecycle::on_part_removed)]
#[component(clone_behavior = Custom(note_clone))]
pub struct Mirrored;

impl Mirrored {
    /// The class of the node that `entity` mirrors. This takes no engine call.
    pub fn class_of(world: &World, entity: Entity) -> Option<&str> {
        let link = world.get_resource::<Links>()?.get(entity)?;
        let plan = world.non_send::<Classes>().plan(link.class);
        let class = plan.lineage.last().map(String::as_str);
        class.filter(|_| link.state == State::Mirrored)
    }
}

/// Lets an entity outlive its node.
///
/// When the node leaves the tree, the entity loses only what the mirror gave it: its handle,
/// `Name`, [`Groups`], relationships and class. Despawning the entity still frees the node.
#[derive(Component, Reflect, Debug, Default, Clone, Copy)]
#[reflect(Component, Debug, Default, Clone)]
pub struct ProtectedNodeEntity;

/// Marks an entity that will be given a `GodotNodeHandle` later, as when a scene is still to be
/// instantiated for it.
///
/// Its `require`d companions then come from the node, not from their defaults. The mirror removes
/// this marker when the entity takes its node.
#[derive(Component, Reflect, Debug, Default, Clone, Copy)]
#[reflect(Component, Debug, Default, Clone)]
pub struct AwaitsNode;

/// The groups that a node was in when it was mirrored, including those that Godot itself uses.
#[derive(Component, Reflect, Debug, Default, Clone, PartialEq, Eq)]
// Not `Component`, or a crate that saves every such component would fail on it.
#[reflect(opaque, Debug, Default, Clone, PartialEq)]
#[component(immutable, on_remove = lifecycle::on_part_removed)]
#[component(on_despawn = lifecycle::forget_if_leaving)]
pub struct Groups(Arc<Vec<String>>);

impl Groups {
    /// Whether the node was in `group`.
    pub fn contains(&self, group: &str) -> bool {
        self.iter().any(|name| name == group)
    }

    /// The names of the groups.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Nodes of one class mostly have the same groups, and can then share one list.
#[derive(Default)]
pub(super) struct LastGroups(Option<(Array<StringName>, Groups)>);

impl LastGroups {
    pub fn of(&mut self, node: &Node) -> Groups {
        let names = node.get_groups();
        match &self.0 {
            Some((last, groups)) if *last == names => groups.clone(),
            _ => {
                let groups: Groups = names.iter_shared().map(|name| text(&name)).collect();
                self.0.insert((names, groups)).1.clone()
            }
        }
    }
}

impl<S: Into<String>> FromIterator<S> for Groups {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        Self(Arc::new(names.into_iter().map(Into::into).collect()))
    }
}

/// A clone has no node, but Bevy would still make it a child of the original's parent.
fn note_clone(_: &SourceComponent, context: &mut ComponentCloneCtx) {
    let clone = context.target();
    context.queue_deferred(move |world, _| world.resource_mut::<Links>().clones.push(clone));
}

/// Stands for a `Name` that is the game's own. No fingerprint is even.
pub(super) const OWN_NAME: NonZeroU32 = NonZeroU32::new(2).unwrap();

pub(super) fn fingerprint(name: &Name) -> NonZeroU32 {
    NonZeroU32::MIN | name.pre_hash() as u32
}

pub(super) fn name_of(node: &Node) -> Name {
    Name::new(text(&node.get_name()))
}

/// Faster than `to_string`, for which Godot encodes the text twice.
fn text(name: &StringName) -> String {
    GString::from(name).chars().iter().collect()
}
