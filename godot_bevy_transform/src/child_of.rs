//! Bevy's `ChildOf`, on entities whose nodes have the real say.

use std::mem::take;

use bevy_app::prelude::*;
use bevy_ecs::{
    entity::{ComponentCloneCtx, SourceComponent},
    message::MessageCursor,
    prelude::*,
    world::DeferredWorld,
};
use godot::prelude::*;
use godot_bevy_core::{
    GodotBasePlugin, GodotNodeHandle, IntakeSet, ProtectedNodeEntity, SceneTreeMessage,
    SceneTreeSet, report,
};

use crate::{anchors::Parent, state::SyncState, sync};

/// Gives a mirrored entity Bevy's `ChildOf` wherever its `Transform` is relative to another
/// entity's, for crates that walk Bevy's hierarchy, such as avian.
///
/// The mirror then owns that `ChildOf`. To change it, move the node.
///
/// ```
/// # use bevy_app::App;
/// # use godot_bevy_transform::prelude::*;
/// App::new().add_plugins((TransformSyncPlugin::default(), MirrorChildOfPlugin));
/// ```
#[derive(Debug, Default)]
pub struct MirrorChildOfPlugin;

#[derive(Resource, Default)]
struct MirrorsChildOf {
    /// What linked cloning has made of the children that this plugin gave the original.
    needless_clones: Vec<Entity>,
}

impl Plugin for MirrorChildOfPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(ChildOfFollowsNodePlugin)
            .init_resource::<MirrorsChildOf>()
            .add_systems(First, despawn_needless_clones.before(sync::begin_frame));
    }

    fn finish(&self, app: &mut App) {
        if !app.world().contains_non_send::<SyncState>() {
            report::missing_plugin("no entity will get `ChildOf`", "TransformSyncPlugin");
        }
    }
}

/// Serves [`ChildOfFollowsNode`]. The plugins that need it add it; adding it again does nothing.
#[derive(Debug, Default)]
pub struct ChildOfFollowsNodePlugin;

impl Plugin for ChildOfFollowsNodePlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<Self>() {
            app.add_plugins(GodotBasePlugin)
                .add_systems(
                    First,
                    follow_moves
                        .after(SceneTreeSet::Apply)
                        .before(IntakeSet::State),
                )
                .add_observer(spare_children);
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// Says that the entity's `ChildOf` names its node's parent, and is to change with it. Despawning
/// that parent then spares a node that has moved away. It lapses if the game inserts another.
#[derive(Component, Debug, Clone, Copy)]
#[component(storage = "SparseSet", clone_behavior = Custom(note_clone))]
pub struct ChildOfFollowsNode {
    parent: Entity,
    /// Whether the game gave the `ChildOf`, which then outlasts the node.
    is_own: bool,
}

impl ChildOfFollowsNode {
    /// For an entity that the game has made a child of `parent`.
    pub fn new(parent: Entity) -> Self {
        Self {
            parent,
            is_own: true,
        }
    }

    fn of(world: &World, entity: Entity) -> Option<Self> {
        let follows = *world.get::<Self>(entity)?;
        (world.get::<ChildOf>(entity)?.parent() == follows.parent).then_some(follows)
    }
}

/// With [`MirrorChildOfPlugin`], has `ChildOf` name the parent of the entity's anchor.
pub(crate) fn follow_anchor(world: &mut DeferredWorld, entity: Entity) {
    if !world.contains_resource::<MirrorsChildOf>() {
        return;
    }
    world.commands().queue(move |world: &mut World| {
        let anchor = world.non_send::<SyncState>().anchors.get(entity);
        let follows = ChildOfFollowsNode::of(world, entity);
        let is_own = follows.is_some_and(|it| it.is_own);
        match anchor.filter(|it| it.is_attached).map(|it| it.parent) {
            Some(Parent::Entity(parent)) => set_parent(world, entity, Some(parent), is_own),
            _ if follows.is_some() && !is_own => set_parent(world, entity, None, false),
            _ => {}
        }
    });
}

/// A scene's clone gets its children from the scene, so copies of their entities would be doubles.
fn note_clone(source: &SourceComponent, context: &mut ComponentCloneCtx) {
    let follows = source.read::<ChildOfFollowsNode>().filter(|it| !it.is_own);
    let (Some(&ChildOfFollowsNode { parent, .. }), clone) = (follows, context.target()) else {
        return;
    };
    context.queue_deferred(move |world, mapper| {
        if mapper.get_mapped(parent) != parent {
            world
                .resource_mut::<MirrorsChildOf>()
                .needless_clones
                .push(clone);
        }
    });
}

fn despawn_needless_clones(world: &mut World) {
    for clone in take(&mut world.resource_mut::<MirrorsChildOf>().needless_clones) {
        let _ = world.try_despawn(clone);
    }
}

fn follow_moves(world: &mut World, mut moves: Local<MessageCursor<SceneTreeMessage>>) {
    let moved = moves.read(world.resource()).filter_map(|it| match *it {
        SceneTreeMessage::Reparented { entity, parent, .. } => {
            ChildOfFollowsNode::of(world, entity)?
                .is_own
                .then_some((entity, parent))
        }
        _ => None,
    });
    for (entity, parent) in moved.collect::<Vec<_>>() {
        set_parent(world, entity, parent, true);
    }
}

fn set_parent(world: &mut World, entity: Entity, parent: Option<Entity>, is_own: bool) {
    let parent = parent.filter(|&it| world.get_entity(it).is_ok());
    let old = ChildOfFollowsNode::of(world, entity).map(|it| it.parent);
    if let Ok(mut entity) = world.get_entity_mut(entity)
        && old != parent
    {
        match parent {
            Some(parent) => entity.insert((ChildOf(parent), ChildOfFollowsNode { parent, is_own })),
            None => entity.remove::<(ChildOf, ChildOfFollowsNode)>(),
        };
    }
}

/// Bevy despawns all `Children` with their parent, which would free a node that has just moved away.
fn spare_children(despawned: On<Despawn, Children>, mut world: DeferredWorld) {
    let parent = despawned.entity;
    let node_of = |entity| Some(world.get::<GodotNodeHandle>(entity)?.instance_id());
    let is_still_under = |child| {
        let node = Gd::<Node>::try_from_instance_id(node_of(child)?).ok()?;
        Some(node.get_parent()?.instance_id_unchecked() == node_of(parent)?)
    };
    let is_spared = |&child: &Entity| {
        ChildOfFollowsNode::of(&world, child).is_some()
            && (world.get::<ProtectedNodeEntity>(child).is_some()
                || is_still_under(child) != Some(true))
    };
    let children = world.get::<Children>(parent).into_iter().flatten().copied();
    let (spared, doomed): (Vec<_>, Vec<_>) = children.partition(is_spared);
    if !spared.is_empty()
        && let Some(mut children) = world.get_mut::<Children>(parent)
    {
        *children.collection_mut_risky() = doomed;
        for child in spared {
            (world.commands().entity(child)).try_remove::<(ChildOf, ChildOfFollowsNode)>();
        }
    }
}
