//! What a node's `Transform` is relative to, and what else its `GlobalTransform` depends on.
//!
//! `GodotChildOf` does not tell: a node ignores a parent of another kind, or any if it is
//! `top_level`, and the relationship follows a move only in the next `First`.

use std::mem::{replace, take};

use bevy_ecs::{
    entity::{EntityHashMap, EntityIndex, EntityIndexSet},
    prelude::*,
    storage::SparseSet,
    world::DeferredWorld,
};
use bevy_math::{Affine3A, Mat3, Mat3A, Vec3};
use bevy_platform::collections::HashMap;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotChildOf, GodotChildren, GodotNodeHandle, NodeEntityIndex};

use crate::{SpatialNode, child_of, convert::unit, propagation, state::SyncState};

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Parent {
    #[default]
    None,
    Entity(Entity),
    /// A node that has a transform, but no entity with one. Godot is asked where it is.
    Outside(InstanceId),
}

/// What a node's matrix has beyond a `Transform`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Distortion {
    /// Applies between the scale and the rotation.
    pub skew: Mat3,
    pub offset: Vec3,
}

/// An entity keeps its anchor from when it expects a node until it has been dismissed.
#[derive(Default)]
pub(crate) struct Anchor {
    pub parent: Parent,
    /// Whether it has a row, a `Transform` and a node that has been in the tree.
    pub is_attached: bool,
    /// Whether `parent` counts only if the entity has no `ChildOf`.
    is_fallback: bool,
    is_3d: bool,
    is_unscaled: bool,
    is_distorted: bool,
    /// Whether it has been in [`Anchors::newly_nested`].
    is_nested: bool,
}

/// An array underneath, so that a query's entities are looked up in the order of memory.
#[derive(Default)]
struct AnchorMap(SparseSet<EntityIndex, (Entity, Anchor)>);

impl AnchorMap {
    #[inline]
    fn get(&self, entity: Entity) -> Option<&Anchor> {
        let (owner, anchor) = self.0.get(entity.index())?;
        (*owner == entity).then_some(anchor)
    }

    #[inline]
    fn get_mut(&mut self, entity: Entity) -> Option<&mut Anchor> {
        let (owner, anchor) = self.0.get_mut(entity.index())?;
        (*owner == entity).then_some(anchor)
    }

    /// Replaces the anchor of a despawned entity that had the same index.
    fn get_or_insert(&mut self, entity: Entity) -> &mut Anchor {
        let new = || (entity, Anchor::default());
        let slot = self.0.get_or_insert_with(entity.index(), new);
        if slot.0 != entity {
            *slot = new();
        }
        &mut slot.1
    }

    fn remove(&mut self, entity: Entity) {
        if self.get(entity).is_some() {
            self.0.remove(entity.index());
        }
    }
}

struct OutsideParent {
    node: SpatialNode,
    global: GlobalTransform,
    children: EntityIndexSet,
}

#[derive(Default)]
pub(crate) struct Anchors {
    anchors: AnchorMap,
    distortions: EntityHashMap<Distortion>,
    outside: HashMap<InstanceId, OutsideParent>,
    /// The last parent that turned out to have no transform. Siblings come together.
    last_plain_parent: Option<InstanceId>,
    /// Whether a node under an outside parent has moved in the tree, perhaps with that parent.
    pub has_outside_move: bool,
    /// The entity that is about to get its node's `Transform`.
    new_entity: Option<Entity>,
    /// Anchors that may no longer be needed.
    unattached: EntityIndexSet,
    /// Entities whose `GlobalTransform` may have changed without their `Transform`.
    pub dirty: Vec<Entity>,
    /// Entities that their parent's `GodotChildren` may not list.
    pub unlisted: EntityIndexSet,
    /// Entities whose parent has just left the origin for the first time. Until then, `top_level`
    /// made no difference to them.
    pub newly_nested: Vec<Entity>,
}

impl Anchors {
    pub fn get(&self, entity: Entity) -> Option<&Anchor> {
        self.anchors.get(entity)
    }

    /// An entity without an anchor has Bevy's own hierarchy.
    #[inline]
    pub fn parent_of(&self, entity: Entity, child_of: Option<&ChildOf>) -> Parent {
        parent_of(self.anchors.get(entity), child_of)
    }

    /// `None` if that is a parent which has just been despawned.
    #[inline]
    pub fn base_of(
        &self,
        entity: Entity,
        parent: Parent,
        global_of: impl FnOnce(Entity) -> Option<GlobalTransform>,
    ) -> Option<Base> {
        let global = match parent {
            Parent::None => return Some(Base::ORIGIN),
            Parent::Outside(parent) => self.outside.get(&parent)?.global,
            Parent::Entity(parent) => match global_of(parent) {
                Some(global) => global,
                // As in Bevy, a `ChildOf` parent without a transform counts for nothing.
                None if self.get(entity).is_none_or(|it| it.is_fallback) => {
                    return Some(Base::ORIGIN);
                }
                None => return None,
            },
        };
        Some(Base::new(&global))
    }

    #[inline(always)]
    pub fn global_of(
        &mut self,
        entity: Entity,
        transform: &Transform,
        base: &Base,
    ) -> GlobalTransform {
        let transform = transform.with_rotation(unit(transform.rotation));
        let is_plain =
            |it: &Anchor| !it.is_distorted && !it.is_unscaled && (it.is_nested || base.is_origin);
        match self.get(entity).is_none_or(is_plain) {
            true => base.apply(transform.compute_affine()).into(),
            false => self.irregular_global_of(entity, &transform, base),
        }
    }

    #[cold]
    fn irregular_global_of(
        &mut self,
        entity: Entity,
        transform: &Transform,
        base: &Base,
    ) -> GlobalTransform {
        let distortion = self.distortions.get(&entity);
        let local = distortion.map_or_else(|| transform.compute_affine(), |it| it.apply(transform));
        let (mut global, anchor) = (base.apply(local), self.anchors.get_or_insert(entity));
        if anchor.is_unscaled {
            global.matrix3 = orthonormalized(global.matrix3);
        }
        if !base.is_origin && anchor.is_attached && !replace(&mut anchor.is_nested, true) {
            self.newly_nested.push(entity);
        }
        global.into()
    }

    pub fn set_distortion(&mut self, entity: Entity, distortion: Option<&Distortion>) {
        let Some(anchor) = self.anchors.get_mut(entity) else {
            return;
        };
        anchor.is_distorted = distortion.is_some();
        let old = match distortion {
            Some(&distortion) => self.distortions.insert(entity, distortion),
            None => self.distortions.remove(&entity),
        };
        if old.as_ref() != distortion {
            self.dirty.push(entity);
        }
    }

    pub fn has_work(&self) -> bool {
        self.has_outside_move || !self.dirty.is_empty() || !self.newly_nested.is_empty()
    }

    pub fn has_outside_parents(&self) -> bool {
        !self.outside.is_empty()
    }

    /// One engine call for each such parent, however many children it has.
    pub fn ask_outside_parents(&mut self) {
        self.has_outside_move = false;
        for parent in self.outside.values_mut() {
            if let Some(global) = parent.node.global()
                && replace(&mut parent.global, global) != global
            {
                self.dirty.extend(&parent.children);
            }
        }
    }

    pub fn take_new_entity(&mut self, entity: Entity) -> bool {
        self.new_entity.take_if(|it| *it == entity).is_some()
    }

    /// What the node `id`, whose entity is `entity`, is to a child. `is_3d` is unknown for a child
    /// that has no node yet.
    fn resolve(&mut self, id: InstanceId, entity: Option<Entity>, is_3d: Option<bool>) -> Parent {
        let anchor = entity
            .and_then(|it| self.get(it))
            .filter(|it| it.is_attached);
        let (parent, parent_is_3d) = match entity.zip(anchor) {
            Some((entity, anchor)) => (Parent::Entity(entity), anchor.is_3d),
            None => match self.outside_parent(id) {
                Some(parent) => (Parent::Outside(id), parent.node.is_3d()),
                None => return Parent::None,
            },
        };
        match is_3d.is_none_or(|it| it == parent_is_3d) {
            true => parent,
            false => Parent::None,
        }
    }

    fn outside_parent(&mut self, id: InstanceId) -> Option<&mut OutsideParent> {
        if self.last_plain_parent != Some(id) && !self.outside.contains_key(&id) {
            match Gd::try_from_instance_id(id).ok().and_then(SpatialNode::new) {
                Some(node) => {
                    let parent = OutsideParent {
                        global: node.global().unwrap_or_default(),
                        node,
                        children: EntityIndexSet::new(),
                    };
                    self.outside.insert(id, parent);
                }
                None => self.last_plain_parent = Some(id),
            }
        }
        self.outside.get_mut(&id)
    }

    /// Returns whether that is a change.
    fn set_parent(&mut self, entity: Entity, parent: Parent) -> bool {
        let old = replace(&mut self.anchors.get_or_insert(entity).parent, parent);
        if let Parent::Outside(id) = old
            && let Some(old) = self.outside.get_mut(&id)
        {
            old.children.swap_remove(&entity);
        }
        if let Parent::Outside(id) = parent
            && let Some(new) = self.outside.get_mut(&id)
        {
            new.children.insert(entity);
        }
        old != parent
    }
}

#[inline]
fn parent_of(anchor: Option<&Anchor>, child_of: Option<&ChildOf>) -> Parent {
    match (anchor, child_of) {
        (Some(anchor), None) => anchor.parent,
        (Some(anchor), Some(_)) if !anchor.is_fallback => anchor.parent,
        (_, Some(child_of)) => Parent::Entity(child_of.parent()),
        (None, None) => Parent::None,
    }
}

/// A parent's global transform. Most entities are under a level that stands at the origin.
#[derive(Clone, Copy)]
pub(crate) struct Base {
    global: Affine3A,
    is_origin: bool,
}

impl Base {
    pub const ORIGIN: Self = Self {
        global: Affine3A::IDENTITY,
        is_origin: true,
    };

    #[inline]
    pub fn new(global: &GlobalTransform) -> Self {
        Self {
            global: global.affine(),
            is_origin: *global == GlobalTransform::IDENTITY,
        }
    }

    #[inline]
    fn apply(&self, local: Affine3A) -> Affine3A {
        if self.is_origin {
            local
        } else {
            self.global * local
        }
    }
}

impl Distortion {
    fn apply(&self, transform: &Transform) -> Affine3A {
        let basis =
            Mat3::from_quat(transform.rotation) * self.skew * Mat3::from_diagonal(transform.scale);
        Affine3A::from_mat3_translation(basis, transform.translation + self.offset)
    }
}

/// As Godot does it: x keeps its direction.
#[cold]
fn orthonormalized(basis: Mat3A) -> Mat3A {
    let x = basis.x_axis.normalize_or_zero();
    let y = (basis.y_axis - x * x.dot(basis.y_axis)).normalize_or_zero();
    let z = basis.z_axis - x * x.dot(basis.z_axis) - y * y.dot(basis.z_axis);
    Mat3A::from_cols(x, y, z.normalize_or_zero())
}

/// A node in the tree, as its row has found it.
pub(crate) struct Attachment<'a> {
    pub node: InstanceId,
    /// `None` if it is `top_level`.
    pub parent: Option<InstanceId>,
    pub is_3d: bool,
    pub is_unscaled: bool,
    pub distortion: Option<&'a Distortion>,
    /// Whether the entity is about to get the node's `Transform`.
    pub is_new_entity: bool,
}

pub(crate) fn attach(world: &mut DeferredWorld, entity: Entity, node: &Attachment) {
    let parent_entity = (node.parent).and_then(|it| world.resource::<NodeEntityIndex>().get(it));
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    let parent = node.parent.map_or(Parent::None, |it| {
        anchors.resolve(it, parent_entity, Some(node.is_3d))
    });
    anchors.has_outside_move |= matches!(parent, Parent::Outside(_));
    let anchor = anchors.anchors.get_or_insert(entity);
    let is_new = !replace(&mut anchor.is_attached, true);
    (anchor.is_3d, anchor.is_unscaled, anchor.is_fallback) = (node.is_3d, node.is_unscaled, false);
    anchor.is_nested &= !is_new;
    if anchor.is_distorted || node.distortion.is_some() {
        anchors.set_distortion(entity, node.distortion);
    }
    // Children that had to ask Godot for this node no longer need to.
    let children = (is_new && !anchors.outside.is_empty())
        .then(|| anchors.outside.remove(&node.node))
        .flatten();
    if node.is_new_entity {
        anchors.new_entity = Some(entity);
        anchors.set_parent(entity, parent);
        child_of::follow_anchor(world, entity);
    } else if anchors.set_parent(entity, parent) || is_new {
        note_move(world, entity);
    }
    for child in children.into_iter().flat_map(|it| it.children) {
        move_to(world, child, Parent::Entity(entity));
    }
}

/// The entity no longer tells where `node` is, so its children ask Godot.
pub(crate) fn detach(world: &mut DeferredWorld, entity: Entity, node: InstanceId) {
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    let anchor = anchors.anchors.get_mut(entity);
    if !anchor.is_some_and(|it| take(&mut it.is_attached)) {
        return;
    }
    anchors.unattached.insert(entity);
    let Some(listed) = world.get::<GodotChildren>(entity) else {
        return;
    };
    let anchors = &world.non_send::<SyncState>().anchors;
    let is_child = |it: &Entity| anchors.parent_of(*it, None) == Parent::Entity(entity);
    let children: Vec<_> = listed.iter().filter(is_child).collect();
    let global = world.get(entity).copied().unwrap_or_default();
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    if !children.is_empty()
        && node.lookup_validity()
        && let Some(parent) = anchors.outside_parent(node)
    {
        parent.global = global;
        for child in children {
            move_to(world, child, Parent::Outside(node));
        }
    }
}

/// A game has taken an entity's `Transform` away, or is despawning it.
pub(crate) fn forget_transform(removed: On<Remove, Transform>, mut world: DeferredWorld) {
    let entity = removed.entity;
    if removed.trigger().new_archetype.is_none() {
        return;
    }
    if let Some(handle) = world.get::<GodotNodeHandle>(entity).copied() {
        detach(&mut world, entity, handle.instance_id());
    }
    let children = world.get::<Children>(entity).map(|it| it.to_vec());
    (world.non_send_mut::<SyncState>().anchors.dirty).extend(children.into_iter().flatten());
    // It would go stale.
    world.commands().queue(move |world: &mut World| {
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && !entity.contains::<Transform>()
        {
            entity.remove::<GlobalTransform>();
        }
    });
}

/// The node under which an entity with `AwaitsNode` is going to get its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExpectedParent {
    /// This one.
    Node(InstanceId),
    /// That of its `ChildOf`, or else this one.
    ChildOfOr(InstanceId),
}

/// Makes the `GlobalTransform` of an entity with `AwaitsNode` right before it has its node.
pub fn expect_parent(world: &mut DeferredWorld, entity: Entity, expected: ExpectedParent) {
    let (ExpectedParent::Node(id) | ExpectedParent::ChildOfOr(id)) = expected;
    let parent_entity = world.resource::<NodeEntityIndex>().get(id);
    let Some(state) = world.get_non_send_mut::<SyncState>() else {
        return;
    };
    let anchors = &mut state.into_inner().anchors;
    let anchor = anchors.anchors.get_or_insert(entity);
    if !anchor.is_attached {
        anchor.is_fallback = matches!(expected, ExpectedParent::ChildOfOr(_));
        anchors.unattached.insert(entity);
        anchors.unlisted.insert(entity);
        let parent = anchors.resolve(id, parent_entity, None);
        anchors.set_parent(entity, parent);
        propagation::update_one(world, entity);
    }
}

/// Drops the anchors of entities that have been dismissed, or no longer wait for a node.
pub(crate) fn tidy(world: &mut World) {
    let mut anchors = take(&mut world.non_send_mut::<SyncState>().anchors);
    let (mut dropped, mut has_dropped) = (Vec::new(), false);
    for entity in take(&mut anchors.unattached) {
        if anchors.get(entity).is_some_and(|it| it.is_attached) {
            continue;
        }
        if world.get::<AwaitsNode>(entity).is_some() {
            anchors.unattached.insert(entity);
            continue;
        }
        anchors.anchors.remove(entity);
        anchors.distortions.remove(&entity);
        has_dropped = true;
        dropped.extend(world.get_entity(entity).is_ok().then_some(entity));
    }
    if has_dropped {
        for parent in anchors.outside.values_mut() {
            (parent.children).retain(|&it| anchors.anchors.get(it).is_some());
        }
    }
    anchors.outside.retain(|_, it| !it.children.is_empty());
    let mut unlisted = take(&mut anchors.unlisted);
    unlisted.retain(|&entity| {
        let listed = world.get(entity).map(GodotChildOf::parent);
        matches!(anchors.parent_of(entity, None), Parent::Entity(it) if Some(it) != listed)
    });
    anchors.unlisted = unlisted;
    world.non_send_mut::<SyncState>().anchors = anchors;
    for entity in dropped {
        note_move(&mut world.into(), entity);
    }
}

fn move_to(world: &mut DeferredWorld, entity: Entity, parent: Parent) {
    (world.non_send_mut::<SyncState>().anchors).set_parent(entity, parent);
    note_move(world, entity);
}

fn note_move(world: &mut DeferredWorld, entity: Entity) {
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    anchors.dirty.push(entity);
    anchors.unlisted.insert(entity);
    child_of::follow_anchor(world, entity);
}
