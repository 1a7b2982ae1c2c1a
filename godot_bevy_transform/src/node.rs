//! Placing a node that is not synced yet.

use bevy_transform::prelude::*;
use godot::{classes::Control, prelude::*};

use crate::{link::Link, spatial::Spatial};

/// A `Node2D`, a `Node3D` or a `Control`, read and placed as transform sync does it.
pub struct SpatialNode(Class);

enum Class {
    Node2D(Gd<Node2D>),
    Node3D(Gd<Node3D>),
    Control(Gd<Control>),
}

impl SpatialNode {
    /// `None` for a node of another class.
    pub fn new(node: Gd<Node>) -> Option<Self> {
        let class = (node.try_cast().map(Class::Node2D))
            .or_else(|node| node.try_cast().map(Class::Node3D))
            .or_else(|node| node.try_cast().map(Class::Control));
        class.ok().map(Self)
    }

    /// Has `edit` change the node's transform, writes only the parts that it changed, and returns
    /// the result.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Transform)) -> Transform {
        fn edit_node<N: Spatial>(node: &mut N, edit: impl FnOnce(&mut Transform)) -> Transform {
            let mut link = Link::new(node);
            let mut transform = link.agreed();
            edit(&mut transform);
            link.write(node, &transform);
            transform
        }
        match &mut self.0 {
            Class::Node2D(node) => edit_node(&mut **node, edit),
            Class::Node3D(node) => edit_node(&mut **node, edit),
            Class::Control(node) => edit_node(&mut **node, edit),
        }
    }

    /// Godot's own global transform. `None` outside the tree.
    pub(crate) fn global(&self) -> Option<GlobalTransform> {
        match &self.0 {
            Class::Node2D(node) if node.is_instance_valid() => Spatial::global(&**node),
            Class::Node3D(node) if node.is_instance_valid() => Spatial::global(&**node),
            Class::Control(node) if node.is_instance_valid() => Spatial::global(&**node),
            _ => None,
        }
    }

    pub(crate) fn is_3d(&self) -> bool {
        matches!(self.0, Class::Node3D(_))
    }
}
