//! The one hidden node under a parent, below which its crowd is drawn. It gives the crowd the
//! parent's transform, visibility, viewport and world.

use godot::{
    classes::{CanvasItem, node::InternalMode},
    prelude::*,
};
use godot_bevy_core::EXCLUDE_META;

use crate::draw::{Conditions, PastRows};

pub(crate) struct Stage {
    pub node: Gd<Node>,
    pub parent: Gd<Node>,
    pub is_3d: bool,
    /// Whether the parent has a transform in the other dimension.
    pub has_foreign_parent: bool,
    pub cohorts: u32,
    /// Whether it has not been drawn yet.
    pub is_new: bool,
    /// All 2D scenes share a sheet, which orders them against each other.
    pub shared_sheet: Option<usize>,
    /// As of the last draw.
    pub conditions: Conditions,
    pub past_rows: PastRows,
    /// As of the last physics step. It is invalid while the parent's `process_mode` disables it.
    pub space: Rid,
}

impl Stage {
    pub fn new(mut parent: Gd<Node>, is_3d: bool) -> Self {
        let (mut node, foreign): (Gd<Node>, _) = match is_3d {
            true => (Node3D::new_alloc().upcast(), CanvasItem::class_id()),
            false => (Node2D::new_alloc().upcast(), Node3D::class_id()),
        };
        node.set_name(if is_3d { "Crowd3D" } else { "Crowd2D" });
        node.set_meta(EXCLUDE_META, &true.to_variant());
        if !is_3d {
            // Each batch has the layers of its own sprites.
            (node.clone().cast::<CanvasItem>()).set_visibility_layer(u32::MAX);
        }
        let has_foreign_parent = parent.is_dynamic_class(foreign);
        (parent.add_child_ex(&node).internal(InternalMode::BACK)).done();
        Self {
            node,
            parent,
            is_3d,
            has_foreign_parent,
            cohorts: 0,
            is_new: true,
            shared_sheet: None,
            conditions: Conditions::default(),
            past_rows: PastRows::default(),
            space: Rid::Invalid,
        }
    }

    pub fn has_gone(&self) -> bool {
        !(self.node.is_instance_valid()
            && self.parent.is_instance_valid()
            && self.node.is_inside_tree())
    }

    /// Not for a stage that has gone.
    pub fn find_space(&self) -> Option<Rid> {
        let node = self.node.can_process().then(|| self.node.clone())?;
        match self.is_3d {
            true => Some(node.cast::<Node3D>().get_world_3d()?.get_space()),
            false => Some(node.cast::<Node2D>().get_world_2d()?.get_space()),
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.node.is_instance_valid() {
            self.node.queue_free();
        }
    }
}
