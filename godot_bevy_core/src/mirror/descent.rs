//! Finds the nodes of a subtree that has entered the tree, by asking their parents for them.
//!
//! Godot announces a subtree from the top down. Getting a node from its id takes a cast, which
//! compares class names, and then its parent has to be asked for too. `get_child` saves both.

use godot::prelude::*;

use crate::basics::engine::child;

#[derive(Clone, Copy)]
pub(super) struct Visited {
    pub id: InstanceId,
    pub is_excluded: bool,
}

/// The nodes that have children still to come. Clear it when the tree changes.
#[derive(Default)]
pub(super) struct Descent(Vec<Parent>);

struct Parent {
    node: Gd<Node>,
    visited: Visited,
    children: std::ops::Range<i32>,
}

impl Descent {
    /// Expects the first of the node's children next.
    pub fn enter(&mut self, node: Gd<Node>, visited: Visited, child_count: i32) {
        if child_count > 0 {
            self.0.push(Parent {
                node,
                visited,
                children: 0..child_count,
            });
        }
    }

    /// The node with this id and its parent, if that is the node that was expected.
    pub fn next(&mut self, id: InstanceId) -> Option<(Gd<Node>, Visited)> {
        let parent = self.0.last_mut()?;
        let (index, visited) = (parent.children.next()?, parent.visited);
        let child = child(&parent.node, index).filter(|it| it.instance_id_unchecked() == id);
        if child.is_none() {
            self.clear();
        } else if parent.children.is_empty() {
            self.0.pop();
        }
        Some((child?, visited))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
