//! Small questions to the engine, and a way to hear from its deletion queue.

use godot::{classes::Engine, prelude::*};

/// Whether Godot is running. Without it, as under `cargo test`, nearly all of gdext panics.
pub fn has_engine() -> bool {
    godot::init::is_class_available::<Node>()
}

pub fn scene_tree() -> Option<Gd<SceneTree>> {
    Engine::singleton().get_main_loop()?.try_cast().ok()
}

pub fn root(tree: &Gd<SceneTree>) -> Option<Gd<Node>> {
    tree.get_root().map(Gd::upcast)
}

/// `None` if the node has been freed, or there is no engine.
pub fn find_node<T: Inherits<Node>>(id: InstanceId) -> Option<Gd<T>> {
    has_engine().then(|| Gd::try_from_instance_id(id).ok())?
}

/// Internal children count too.
pub fn children(node: &Node) -> impl DoubleEndedIterator<Item = Gd<Node>> {
    (0..child_count(node)).filter_map(|index| child(node, index))
}

pub fn child_count(node: &Node) -> i32 {
    node.get_child_count_ex().include_internal(true).done()
}

pub fn child(node: &Node, index: i32) -> Option<Gd<Node>> {
    node.get_child_ex(index).include_internal(true).done()
}

/// The node, its parent, and so on.
pub fn lineage(node: Gd<Node>) -> impl Iterator<Item = Gd<Node>> {
    std::iter::successors(Some(node), |it| it.get_parent())
}

/// Whether the node is an internal child, or a control that Godot has built inside one. The owner
/// keeps a raw pointer to such a part, so freeing it crashes the engine.
pub fn is_internal(node: Gd<Node>) -> bool {
    for node in lineage(node) {
        if node.get_parent().is_some_and(|it| hides_child(&it, &node)) {
            return true;
        }
        let is_authored = node.get_owner().is_some() || node.get_script().is_some();
        if is_authored || !(node.is_class("Control") || node.is_class("Window")) {
            break;
        }
    }
    false
}

/// Godot has no getter for this, but keeps the ordinary children together.
fn hides_child(parent: &Node, child: &Node) -> bool {
    let ordinary = parent.get_child_count();
    if ordinary == 0 || ordinary == child_count(parent) {
        return ordinary == 0;
    }
    let index = |node: &Node| node.get_index_ex().include_internal(true).done();
    let first = parent.get_child(0).map_or(0, |it| index(&it));
    !(first..first + ordinary).contains(&index(child))
}

/// Runs `action` when Godot next frees its queued nodes: after those that are queued by now, and
/// before those that are queued later.
pub fn join_deletion_queue(tree: &mut SceneTree, action: impl FnOnce() + 'static) {
    let action: Option<Box<dyn FnOnce()>> = Some(Box::new(action));
    tree.queue_delete(&Gd::from_object(BevyQueuedAction { action }));
}

#[derive(GodotClass)]
#[class(no_init, internal, base = Object)]
struct BevyQueuedAction {
    action: Option<Box<dyn FnOnce()>>,
}

impl Drop for BevyQueuedAction {
    fn drop(&mut self) {
        if let Some(action) = self.action.take() {
            action();
        }
    }
}
