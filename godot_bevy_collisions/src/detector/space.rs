//! Queries of a physics space. This file is compiled for 2D and for 3D.

use godot::prelude::*;

use super::{Query, Server, SpaceState, is_godot_physics};

/// One shape may overlap this many others.
const MOST_HITS: i32 = 1 << 16;

/// A shape that a query has found.
pub struct Hit {
    /// The node that owns it.
    pub node: InstanceId,
    /// Its area or body.
    pub rid: Rid,
}

impl Hit {
    /// `None` if no node owns it. Godot's signals pass over such a shape too.
    pub fn new(hit: VarDictionary) -> Option<Self> {
        let node = hit.at("collider").try_to::<Gd<Node>>().ok()?;
        Some(Self {
            node: node.instance_id_unchecked(),
            rid: hit.at("rid").to(),
        })
    }
}

/// The space with all changes of this step.
pub fn current_state(space: Rid) -> Option<Gd<SpaceState>> {
    let mut physics = Server::singleton();
    if is_godot_physics() {
        // Shapes that were added since the last step are not found until something is freed.
        let spare = physics.capsule_shape_create();
        physics.free_rid(spare);
    }
    catch_up(space);
    physics.space_get_direct_state(space)
}

/// On its own thread, physics takes in what was changed only before a getter.
pub fn catch_up(space: Rid) {
    Server::singleton().space_is_active(space);
}

/// Every shape that the query overlaps.
pub fn all_hits(state: &mut SpaceState, query: &Gd<Query>) -> Vec<Hit> {
    let mut room = 16;
    loop {
        let found = state.intersect_shape_ex(query).max_results(room).done();
        if found.len() < room as usize || room == MOST_HITS {
            return found.iter_shared().filter_map(Hit::new).collect();
        }
        room *= 16;
    }
}
