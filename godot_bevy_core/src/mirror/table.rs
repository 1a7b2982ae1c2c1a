//! What features keep for each node.

#![allow(
    clippy::mut_from_ref,
    reason = "it mistakes a `&&mut` that ouroboros generates"
)]

use std::{any::TypeId, mem::take};

use bevy_ecs::{prelude::*, world::DeferredWorld};
use godot::{
    obj::{Bounds, bounds::DeclEngine},
    prelude::*,
};
use ouroboros::self_referencing;

use super::{
    classes::Classes,
    lifecycle::Links,
    node_cache::{InTree, NodeCache},
};
use crate::basics::{engine::find_node, entity_map::EntityMap};

/// What a feature keeps for one node, in a [`NodeTable`].
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait NodeRow: Sized + 'static {
    /// The engine class as which the table lends the node.
    type Class: Inherits<Node> + Inherits<Self::Class> + Bounds<Declarer = DeclEngine>;

    /// Whether the row opens as soon as an entity has the handle, and not once the node is mirrored.
    /// An excluded node gets no row either way.
    const FOLLOWS_HANDLE: bool = false;

    /// The node has entered the tree since the row was opened: for the first time, or after a move.
    /// The mirror calls this, or [`announce_moves`](crate::announce_moves) does sooner. By then the
    /// node may have left again.
    fn enter(&mut self, node: &mut Self::Class, entity: Entity, world: &mut DeferredWorld) {}

    /// Takes in the node's last edits: before the entity loses a living node, and before the app's
    /// last frame.
    fn read(&mut self, node: &mut Self::Class, entity: Entity, world: &mut DeferredWorld) {}

    /// Hands over the entity's last edits: after each [`read`](Self::read), and before a despawn
    /// frees the node.
    fn write(&mut self, node: &mut Self::Class, entity: Entity, world: &mut DeferredWorld) {}

    /// The row has been evicted. When the app ends, rows are just dropped.
    fn close(self, entity: Entity, world: &mut DeferredWorld) {}
}

/// A row for each entity that has a node, for what is no component: engine objects, or the values
/// on which the two sides last agreed.
///
/// The core opens a row as the entity gets its node, and evicts it as the two part, whether or not
/// the feature's systems run. The table passes over a node that has been freed meanwhile.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// # use godot::prelude::*;
/// use godot_bevy_core::{NodeRow, NodeTable, prelude::*};
///
/// struct Home(Vector2);
///
/// impl NodeRow for Home {
///     type Class = Node2D;
/// }
///
/// fn send_home(mut homes: NonSendMut<NodeTable<Home>>) {
///     for (_entity, home, node) in homes.iter_mut() {
///         node.set_position(home.0);
///     }
/// }
///
/// App::new()
///     .add_node_table(|node: &Gd<Node2D>, _| Some(Home(node.get_position())))
///     .add_systems(Update, send_home);
/// ```
pub struct NodeTable<R: NodeRow> {
    rows: EntityMap<Slot<R>>,
    in_tree: InTree,
}

struct Slot<R: NodeRow> {
    node: Pointer<R::Class>,
    row: R,
}

enum Pointer<T: GodotClass> {
    /// Most nodes are never lent, and get no allocation.
    Unused(Gd<T>),
    Used(InstanceId, Dereferenced<T>),
}

/// gdext checks that an object is alive when its `Gd` is dereferenced, and again in the method.
/// Keeping the reference leaves only the method's check.
#[self_referencing]
struct Dereferenced<T: GodotClass> {
    pointer: Gd<T>,
    #[borrows(mut pointer)]
    object: &'this mut T,
}

impl<R: NodeRow> Slot<R> {
    #[inline]
    fn is_alive(&self, in_tree: &InTree) -> bool {
        in_tree.is_alive(match &self.node {
            Pointer::Unused(node) => node.instance_id_unchecked(),
            Pointer::Used(id, _) => *id,
        })
    }

    #[inline]
    fn lend(&mut self) -> (&mut R, &mut R::Class) {
        if let Pointer::Unused(node) = &self.node {
            self.node = Self::dereference(node);
        }
        match &mut self.node {
            Pointer::Unused(node) => (&mut self.row, node.upcast_mut::<R::Class>()),
            Pointer::Used(_, node) => (&mut self.row, node.with_object_mut(|it| &mut **it)),
        }
    }

    #[cold]
    fn dereference(node: &Gd<R::Class>) -> Pointer<R::Class> {
        let dereferenced = Dereferenced::new(node.clone(), |it| it.upcast_mut::<R::Class>());
        Pointer::Used(node.instance_id_unchecked(), dereferenced)
    }
}

impl<R: NodeRow> NodeTable<R> {
    /// The entity's row and its node.
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Option<(&mut R, &mut R::Class)> {
        self.slot(entity).map(Slot::lend)
    }

    /// The entity's row. A node that is never lent takes less memory.
    #[inline]
    pub fn row_mut(&mut self, entity: Entity) -> Option<&mut R> {
        self.slot(entity).map(|it| &mut it.row)
    }

    /// Every entity with its row and its node, in no set order.
    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Entity, &mut R, &mut R::Class)> {
        let living = (self.rows.rows.iter_mut()).filter(|(_, it)| it.is_alive(&self.in_tree));
        living.map(|(entity, slot)| {
            let (row, node) = slot.lend();
            (*entity, row, node)
        })
    }

    #[inline]
    fn slot(&mut self, entity: Entity) -> Option<&mut Slot<R>> {
        self.rows
            .get_mut(entity)
            .filter(|it| it.is_alive(&self.in_tree))
    }

    /// Takes out the entity's row, without closing it.
    pub fn remove(&mut self, entity: Entity) -> Option<R> {
        self.rows.remove(entity).map(|slot| slot.row)
    }

    /// Lends the table together with the world.
    pub fn scope<T>(
        world: &mut DeferredWorld,
        action: impl FnOnce(&mut Self, &mut DeferredWorld) -> T,
    ) -> T {
        let mut stored = world.non_send_mut::<Self>();
        let (rows, in_tree) = (take(&mut stored.rows), stored.in_tree.clone());
        let mut table = Self { rows, in_tree };
        let result = action(&mut table, world);
        *world.non_send_mut() = table;
        result
    }

    /// Opens a row now, unless the entity has one. Nothing happens unless it has a living node, of
    /// a class that the table was added for.
    pub fn open(world: &mut World, entity: Entity, open: impl FnOnce(&Gd<R::Class>) -> R) {
        Self::try_open(world, entity, |node| Some(open(node)));
    }

    /// As [`open`](Self::open), for a row that the node may turn out not to need.
    pub fn try_open(
        world: &mut World,
        entity: Entity,
        open: impl FnOnce(&Gd<R::Class>) -> Option<R>,
    ) {
        let link = world.resource::<Links>().active(entity);
        if let Some(link) = link.filter(|_| !Self::contains(world, entity))
            && let plan = world.non_send::<Classes>().plan(link.class)
            && plan.tables.iter().any(|it| it.row == TypeId::of::<R>())
            && let Some(node) = find_node::<R::Class>(link.node)
            && let Some(row) = open(&node)
        {
            Self::insert(world, entity, node, row);
        }
    }

    pub(super) fn contains(world: &World, entity: Entity) -> bool {
        world.non_send::<Self>().rows.get(entity).is_some()
    }

    /// Making the row has run the game's code, which may have parted the entity from the node.
    pub(super) fn insert(world: &mut World, entity: Entity, node: Gd<R::Class>, row: R) {
        let mut links = world.resource_mut::<Links>();
        if links.has_node(entity, node.instance_id_unchecked()) {
            links.edit(entity, |it| it.has_rows = true);
            let node = Pointer::Unused(node);
            (world.non_send_mut::<Self>().rows).insert(entity, Slot { node, row });
        }
    }
}

impl<R: NodeRow> FromWorld for NodeTable<R> {
    fn from_world(world: &mut World) -> Self {
        world.init_non_send::<NodeCache>();
        Self {
            rows: EntityMap::default(),
            in_tree: world.non_send::<NodeCache>().in_tree.clone(),
        }
    }
}

/// What the core does with a table, whatever its rows are.
#[derive(Clone, Copy)]
pub(super) struct AnyTable {
    row: TypeId,
    pub follows_handle: bool,
    pub enter: fn(&mut DeferredWorld, Entity),
    pub read: fn(&mut DeferredWorld, Entity),
    pub write: fn(&mut DeferredWorld, Entity),
    pub evict: fn(&mut DeferredWorld, Entity),
}

impl AnyTable {
    pub fn of<R: NodeRow>() -> Self {
        Self {
            row: TypeId::of::<R>(),
            follows_handle: R::FOLLOWS_HANDLE,
            enter: |world, entity| with_row(world, entity, R::enter),
            read: |world, entity| with_row(world, entity, R::read),
            write: |world, entity| with_row(world, entity, R::write),
            evict: |world, entity| {
                if let Some(row) = world.non_send_mut::<NodeTable<R>>().remove(entity) {
                    row.close(entity, world);
                }
            },
        }
    }
}

fn with_row<R: NodeRow>(
    world: &mut DeferredWorld,
    entity: Entity,
    action: fn(&mut R, &mut R::Class, Entity, &mut DeferredWorld),
) {
    NodeTable::<R>::scope(world, |table, world| {
        if let Some((row, node)) = table.get_mut(entity) {
            action(row, node, entity, world);
        }
    });
}
