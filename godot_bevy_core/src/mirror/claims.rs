//! Nodes that a feature takes for itself, in place of an entity.

use std::{
    any::{TypeId, type_name},
    mem::take,
};

use bevy_ecs::{archetype::ArchetypeId, component::ComponentId, entity::EntityHashMap, prelude::*};
use godot::{meta::ClassId, prelude::*};

use super::lifecycle::Links;
use crate::basics::report;

/// Takes the nodes of the classes that were claimed for it with
/// [`claim_class`](super::MirrorAppExt::claim_class).
pub trait Claimant: 'static {
    /// Called at the end of a batch in which some of its nodes entered the tree. By then the
    /// batch's other nodes have their entities.
    fn take(world: &mut World, claims: Claims<'_>);

    /// Gives `entity` what these children of a [`Template`](super::Template) would give their
    /// parent's, and leaves them as they are. `came_with` has the components that it must keep.
    fn copy(_world: &mut World, nodes: &[Claim], _entity: Entity, _came_with: ArchetypeId) {
        report::error(format_args!(
            "{} does nothing, because `{}` needs it in the tree",
            report::describe(&nodes[0].node),
            type_name::<Self>()
        ));
    }
}

/// A claimant's share of one batch.
pub struct Claims<'a> {
    /// Each node once, in the order in which they entered the tree.
    pub nodes: Vec<Claim>,
    adopters: &'a Adopters,
}

impl Claims<'_> {
    /// Whether `entity` adopted its node with this batch, and came with `component`. A claimant
    /// must leave such a component alone.
    pub fn came_with(&self, world: &World, entity: Entity, component: ComponentId) -> bool {
        let archetype = self.adopters.get(&entity);
        archetype.is_some_and(|&archetype| world.archetypes()[archetype].contains(component))
    }
}

/// A claimed node that has entered the tree.
pub struct Claim {
    /// The node. An observer may have moved or freed it during the batch.
    pub node: Gd<Node>,
    /// The claimed class, which the node is or inherits.
    pub class: ClassId,
    /// Whether the node has ended up excluded, although it or its parent was first in the mirrored
    /// tree. Other excluded nodes never reach a claimant.
    pub is_excluded: bool,
}

/// The components that each entity had before it adopted a node in this batch.
pub(super) type Adopters = EntityHashMap<ArchetypeId>;

#[derive(Clone, Copy)]
pub(super) struct ErasedClaimant {
    id: TypeId,
    take: fn(&mut World, Claims<'_>),
    copy: fn(&mut World, &[Claim], Entity, ArchetypeId),
}

impl ErasedClaimant {
    pub fn of<C: Claimant>() -> Self {
        Self {
            id: TypeId::of::<C>(),
            take: C::take,
            copy: C::copy,
        }
    }
}

#[derive(Default)]
pub(super) struct PendingClaims(Vec<(ErasedClaimant, Vec<Claim>)>);

impl PendingClaims {
    pub fn push(&mut self, claimant: ErasedClaimant, claim: Claim) {
        match self.0.iter_mut().find(|(known, _)| known.id == claimant.id) {
            Some((_, claims)) => claims.push(claim),
            None => self.0.push((claimant, vec![claim])),
        }
    }

    pub fn copy(&self, world: &mut World, entity: Entity, came_with: ArchetypeId) {
        for (claimant, nodes) in &self.0 {
            (claimant.copy)(world, nodes, entity, came_with);
        }
    }

    pub fn deliver(self, world: &mut World) {
        let adopters = &take(&mut world.resource_mut::<Links>().adopters);
        for (claimant, nodes) in self.0 {
            (claimant.take)(world, Claims { nodes, adopters });
        }
    }
}
