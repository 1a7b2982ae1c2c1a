//! An area or a rigid body, and what the physics server can tell about it.
//!
//! A *survey* asks the physics space what the detector's shapes overlap. Made at the end of a step,
//! it sees what physics is about to see, with the same solver, whatever the shapes are.

mod d2;
mod d3;

use godot::prelude::*;

use crate::pairs::Pairs;

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("its `monitoring` is off. Turn that on, and disable its shapes instead")]
    NotMonitoring,
    #[error("it is neither an area nor a rigid body. Put `DetectCollisions` on an area under it")]
    WrongClass,
    #[error("it is excluded from the mirror. Move it out of the subtree that has `_bevy_exclude`")]
    Excluded,
}

pub(crate) trait Detector {
    /// Makes the node report, and returns what it has on its list.
    fn start(&mut self) -> Result<Vec<InstanceId>, Flaw>;

    fn is_area(&self) -> bool;

    /// Call before each physics step. `is_again` if that was done for this step already.
    fn begin_step(&mut self, pairs: &mut Pairs, is_again: bool);

    /// Call when physics has reported, before the pairs are settled.
    fn end_step(&mut self, _: &mut Pairs) {}

    /// The node has left the tree, so where it was says nothing about where it will be.
    fn forget_place(&mut self) {}

    /// Physics compares a kinematic body where it was a step ago. This tells whether `other` has
    /// really met the detector. An arrival was not there a step ago, and `delta` is the step's.
    fn confirms_start(&mut self, other: InstanceId, is_arrival: bool, delta: real) -> bool;

    /// Whether `other` has really parted from the detector, where Godot has said so.
    fn confirms_end(&mut self, _other: InstanceId) -> bool {
        true
    }
}

pub(crate) fn new(node: &Gd<Node>) -> Result<Box<dyn Detector>, Flaw> {
    (d2::new(node).or_else(|| d3::new(node))).ok_or(Flaw::WrongClass)
}

/// Not the typed methods, which panic on a body that a plain `Node` owns.
fn list(node: &mut Object, method: &str) -> Vec<InstanceId> {
    let list: AnyArray = node.call(method, &[]).to();
    (list.iter_shared().filter_map(|it| it.object_id())).collect()
}
