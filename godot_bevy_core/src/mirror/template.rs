//! Gives the components of one node to many entities, none of which gets the node.

use std::rc::Rc;

use bevy_ecs::prelude::*;
use godot::prelude::*;

use super::{
    Adopted, AwaitsNode, Claim, Groups,
    claims::PendingClaims,
    classes::{Classes, Plan, Role},
    new_entity,
};
use crate::basics::engine;

/// What the mirror makes of the nodes of a class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// They get an entity.
    Mirrored,
    /// They get an entity, with the components of `GodotNode` or `BevyComponents`.
    Mapped,
    /// A [`Claimant`](super::Claimant) takes them.
    Claimed,
    /// They get no entity.
    Ignored,
}

impl Treatment {
    /// That of `node`.
    pub fn of(world: &mut World, node: &Node) -> Self {
        let plan = world.non_send_mut::<Classes>().plan_for(node);
        match plan.role {
            Role::Mirrored if plan.has_mappings => Self::Mapped,
            Role::Mirrored => Self::Mirrored,
            Role::Claimed { .. } => Self::Claimed,
            Role::Ignored => Self::Ignored,
        }
    }
}

/// A node outside the tree, from which any number of entities get what its own entity would. It is
/// freed with this.
pub struct Template {
    node: Gd<Node>,
    plan: Rc<Plan>,
    groups: Groups,
    claims: PendingClaims,
}

impl Template {
    /// Takes over `node`.
    pub fn new(world: &mut World, node: Gd<Node>) -> Self {
        let mut classes = world.non_send_mut::<Classes>();
        let mut claims = PendingClaims::default();
        for child in engine::children(&node) {
            if let Role::Claimed { class, claimant } = classes.plan_for(&child).role {
                let claim = Claim {
                    node: child,
                    class,
                    is_excluded: false,
                };
                claims.push(claimant, claim);
            }
        }
        let plan = classes.plan_for(&node);
        let groups = plan.groups.borrow_mut().of(&node);
        Self {
            node,
            plan,
            groups,
            claims,
        }
    }

    /// Inserts `bundle` and the node's `Groups`. Then the entity gets the components that it lacks
    /// from initialisers and claimed children, and loses `AwaitsNode`. No table gets a row.
    pub fn give(&self, world: &mut World, entity: Entity, bundle: impl Bundle) {
        let Ok(mut receiver) = world.get_entity_mut(entity) else {
            return;
        };
        let came_with = receiver.archetype().id();
        receiver.insert((bundle, self.groups.clone()));
        let mut initializers = self.plan.initializers.iter();
        if initializers.clone().any(|it| !it.opens_row) {
            let initializers = initializers.by_ref().filter(|it| !it.opens_row);
            new_entity::copy(world, entity, &self.node, initializers);
        }
        if let Ok(mut receiver) = world.get_entity_mut(entity) {
            receiver.remove::<AwaitsNode>();
            world.trigger(Adopted(entity));
            world.flush();
            self.claims.copy(world, entity, came_with);
        }
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        if self.node.is_instance_valid() {
            self.node.clone().free();
        }
    }
}
