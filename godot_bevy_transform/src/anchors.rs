//! What a node's `Transform` is relative to, and what else its `GlobalTransform` depends on.
//!
//! `GodotChildOf` does not tell: a node ignores a parent of another kind, or any if it is
//! `top_level`, and the relationship follows a move only in the next `First`.

mod nodeless;
mod upkeep;

use std::mem::replace;

use bevy_ecs::{
    entity::{EntityHashMap, EntityIndexSet},
    prelude::*,
};
use bevy_platform::collections::HashMap;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::EntityMap;

use crate::{
    SpatialNode,
    convert::{is_unit, unit},
    matrices::{Base, Distortion, orthonormalized},
};
pub(crate) use nodeless::Nodeless;
pub use nodeless::ParentNode;
pub(crate) use upkeep::{Attachment, attach, detach, forget_transform, tidy};
pub use upkeep::{ExpectedParent, expect_parent};

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Parent {
    #[default]
    None,
    Entity(Entity),
    /// A node that has a transform, but no entity with one. Godot is asked where it is.
    Outside(InstanceId),
    /// A [`ParentNode`], by its key in [`Nodeless::parents`].
    Shared(usize),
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

struct OutsideParent {
    node: SpatialNode,
    global: GlobalTransform,
    children: EntityIndexSet,
}

#[derive(Default)]
pub(crate) struct Anchors {
    pub anchors: EntityMap<Anchor>,
    pub nodeless: Nodeless,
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

    /// An entity without an anchor or a [`ParentNode`] has Bevy's own hierarchy.
    #[inline]
    pub fn parent_of(&self, entity: Entity, child_of: Option<&ChildOf>) -> Parent {
        let own = match self.anchors.get(entity) {
            Some(anchor) => (child_of.is_none() || !anchor.is_fallback).then_some(anchor.parent),
            None => self.nodeless.parent_of(entity, child_of),
        };
        own.unwrap_or_else(|| child_of.map_or(Parent::None, |it| Parent::Entity(it.parent())))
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
            Parent::Shared(key) => return Some(self.nodeless.parents[key].base),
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
        (self.plain_global_of(entity, transform, base))
            .unwrap_or_else(|| self.irregular_global_of(entity, transform, base))
    }

    #[inline(always)]
    pub fn plain_global_of(
        &self,
        entity: Entity,
        transform: &Transform,
        base: &Base,
    ) -> Option<GlobalTransform> {
        let is_plain =
            |it: &Anchor| !(it.is_distorted | it.is_unscaled) & (it.is_nested | base.is_origin);
        (self.get(entity).is_none_or(is_plain) & is_unit(transform.rotation))
            .then(|| base.apply(transform.compute_affine()).into())
    }

    #[cold]
    fn irregular_global_of(
        &mut self,
        entity: Entity,
        transform: &Transform,
        base: &Base,
    ) -> GlobalTransform {
        let transform = &transform.with_rotation(unit(transform.rotation));
        let distortion = self.distortions.get(&entity);
        let local = distortion.map_or_else(|| transform.compute_affine(), |it| it.apply(transform));
        let mut global = base.apply(local);
        let Some(anchor) = self.anchors.get_mut(entity) else {
            return global.into();
        };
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
        let old = replace(&mut self.anchors.get_or_default(entity).parent, parent);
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
