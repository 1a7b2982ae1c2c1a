//! Where a carrier may be.

use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{Claim, EXCLUDE_META, NodeEntityIndex, report};

use crate::carriers::Carriers;

#[derive(Debug, thiserror::Error)]
enum Rejection {
    #[error("it has children, and a carrier must be empty")]
    HasChildren,
    #[error("its parent is the root viewport, which has no entity")]
    ParentIsRoot,
    #[error("its parent is another carrier")]
    ParentIsCarrier,
    #[error("it is excluded from the mirror by `{EXCLUDE_META}` metadata")]
    Excluded,
    #[error("its parent is queued for deletion")]
    ParentIsQueued,
    #[error("its parent has no entity")]
    ParentHasNoEntity,
}

/// The entity that the carrier is for. If it is misplaced, this warns and gives `None`.
pub(crate) fn destination(world: &World, claim: &Claim) -> Option<Entity> {
    // Another app's batch, or an observer in this one, may have got to it first.
    let carrier: &Node = claim.node.is_instance_valid().then(|| &*claim.node)?;
    if !carrier.is_inside_tree() || carrier.is_queued_for_deletion() {
        return None;
    }
    let parent = carrier.get_parent()?;
    let warn = |rejection: &Rejection| {
        report::warn(format_args!(
            "{} was not attached to {}: {rejection}. Fix that, then remove the carrier and add it again",
            report::describe(&claim.node),
            report::describe(&parent),
        ));
    };
    check(world, carrier, claim.is_excluded, &parent)
        .inspect_err(warn)
        .ok()
}

fn check(
    world: &World,
    carrier: &Node,
    is_excluded: bool,
    parent: &Gd<Node>,
) -> Result<Entity, Rejection> {
    if carrier.get_child_count_ex().include_internal(true).done() > 0 {
        return Err(Rejection::HasChildren);
    }
    if is_excluded {
        return Err(Rejection::Excluded);
    }
    if parent.is_queued_for_deletion() {
        return Err(Rejection::ParentIsQueued);
    }
    let id = parent.instance_id_unchecked();
    match world.resource::<NodeEntityIndex>().get(id) {
        Some(entity) => Ok(entity),
        None if parent.get_parent().is_none() => Err(Rejection::ParentIsRoot),
        None if world.resource::<Carriers>().is_carrier(parent) => Err(Rejection::ParentIsCarrier),
        None => Err(Rejection::ParentHasNoEntity),
    }
}
