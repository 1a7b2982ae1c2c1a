//! An area or a rigid body, and what the physics server can tell about it.
//!
//! A *survey* asks the physics space what the detector's shapes overlap. Made at the end of a step,
//! it sees what physics is about to see, with the same solver, whatever the shapes are.

pub(crate) mod d2;
pub(crate) mod d3;

use bevy_app::App;
use godot::{
    classes::{
        AnimatableBody2D, AnimatableBody3D, Area2D, Area3D, CharacterBody2D, CharacterBody3D,
        RigidBody2D, RigidBody3D,
    },
    prelude::*,
};
use godot_bevy_core::MirrorAppExt;

use crate::{movers::Past, pairs::Pairs};

/// The physics step that is about to run.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub delta: real,
    /// Whether the detectors have been made ready for it once already.
    pub is_again: bool,
    /// Whether the detector has [`FixedScenery`](crate::FixedScenery).
    pub is_scenery_fixed: bool,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("its `monitoring` is off. Turn that on, and disable its shapes instead")]
    NotMonitoring,
    #[error("it is neither an area nor a rigid body. Put `DetectCollisions` on an area under it")]
    WrongClass,
    #[error("it is excluded from the mirror. Move it out of the subtree that has `_bevy_exclude`")]
    Excluded,
}

impl Step {
    /// Getting ready again discards this step's survey, so one that found anything is repeated.
    fn needs_survey(self, pairs: &Pairs) -> bool {
        pairs.needs_survey() || (self.is_again && !pairs.is_settled())
    }
}

pub(crate) trait Detector {
    /// Makes the node report, and returns what it has on its list.
    fn start(&mut self) -> Result<Vec<InstanceId>, Flaw>;

    fn is_area(&self) -> bool;

    /// Whether the game has turned an area's `monitoring` off.
    fn is_blind(&self) -> bool {
        false
    }

    fn begin_step(&mut self, pairs: &mut Pairs, step: Step);

    /// Call when physics has reported, before the pairs are settled.
    fn end_step(&mut self, _: &mut Pairs) {}

    /// The node has left the tree, so where it was says nothing about where it will be.
    fn forget_place(&mut self) {}

    /// Physics compares a kinematic body where it was a step ago. This tells whether `other` has
    /// really met the detector. `delta` is the step's.
    fn confirms_start(&mut self, other: InstanceId, past: Past, delta: real) -> bool;

    /// Whether `other` has really parted from the detector, where Godot has said so.
    fn confirms_end(&mut self, _other: InstanceId) -> bool {
        true
    }
}

pub(crate) fn new(node: &Gd<Node>) -> Result<Box<dyn Detector>, Flaw> {
    match_class! { node.clone(),
        it @ Area2D => Ok(Box::new(d2::area::AreaDetector::new(it))),
        it @ Area3D => Ok(Box::new(d3::area::AreaDetector::new(it))),
        it @ RigidBody2D => Ok(Box::new(d2::rigid::BodyDetector::new(it))),
        it @ RigidBody3D => Ok(Box::new(d3::rigid::BodyDetector::new(it))),
        _ => Err(Flaw::WrongClass),
    }
}

pub(crate) fn add_movers(app: &mut App) {
    app.add_node_table(d2::kinematic::open_mover::<AnimatableBody2D>)
        .add_node_table(d3::kinematic::open_mover::<AnimatableBody3D>)
        .add_node_table(d2::kinematic::open_mover::<CharacterBody2D>)
        .add_node_table(d3::kinematic::open_mover::<CharacterBody3D>)
        .add_node_table(d2::kinematic::open_mover::<RigidBody2D>)
        .add_node_table(d3::kinematic::open_mover::<RigidBody3D>);
}

/// Not the typed methods, which panic on a body that a plain `Node` owns.
fn list(node: &mut Object, method: &str) -> Vec<InstanceId> {
    let list: AnyArray = node.call(method, &[]).to();
    (list.iter_shared().filter_map(|it| it.object_id())).collect()
}
