//! What a game is made of.

use proptest::{prelude::*, sample::select};

#[derive(Debug, Clone)]
pub struct Script {
    pub has_child_of: bool,
    pub has_bevy_plugin: bool,
    pub nodes: Vec<NodeSpec>,
    pub frames: Vec<Frame>,
}

/// Nodes are named by numbers, which wrap around those that there are.
#[derive(Debug, Clone)]
pub struct NodeSpec {
    pub kind: Kind,
    pub is_3d: bool,
    pub mode: u8,
    pub parent: usize,
    pub pose: Pose,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Spatial,
    /// A plain `Node` in 3D, and a `Control` in 2D.
    Other,
    Static,
    Character,
    Rigid,
    Frozen,
    Animatable,
    Scene,
}

#[derive(Debug, Clone)]
pub struct Frame {
    pub steps: u32,
    pub is_paused: bool,
    pub actions: Vec<(Phase, usize, Action)>,
}

/// The fixed phases act in every step of their frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Phase {
    First,
    PreUpdate,
    FixedUpdate,
    FixedLast,
    Update,
    PostUpdate,
    Last,
    BetweenFrames,
    PhysicsProcess,
    Process,
}

#[derive(Debug, Clone, Copy)]
pub struct Pose {
    pub position: [i8; 3],
    pub turn: i8,
    pub scale: f32,
}

#[derive(Debug, Clone, Copy)]
pub enum Action {
    Edit(Edit),
    Insert {
        pose: Pose,
        teleports: bool,
    },
    Slide([i8; 3]),
    Reparent {
        parent: usize,
        keeps_place: bool,
    },
    Pool,
    ToggleTopLevel,
    Spawn {
        pose: Pose,
        is_patch: bool,
        by_child_of: bool,
    },
    Clone,
    Despawn,
    /// Gives the entity a child that has no node.
    Carry(Pose),
}

#[derive(Debug, Clone, Copy)]
pub enum Edit {
    Nudge([i8; 3]),
    SetX(i8),
    Turn(i8),
    Grow(f32),
    Mirror,
}

pub fn script() -> impl Strategy<Value = Script> {
    use Kind::*;
    let kinds = vec![
        Spatial, Spatial, Spatial, Other, Static, Character, Rigid, Frozen, Animatable,
    ];
    let node = (
        select(kinds),
        prop::bool::weighted(0.1),
        select(vec![0, 0, 0, 1, 2]),
        0..8_usize,
        pose(),
    );
    let parts = (
        any::<[bool; 3]>(),
        prop::collection::vec(node, 1..6),
        prop::collection::vec(frame(), 1..9),
    );
    parts.prop_map(
        |([has_child_of, has_bevy_plugin, is_3d], nodes, frames)| Script {
            has_child_of,
            has_bevy_plugin,
            nodes: (nodes.into_iter())
                .map(|(kind, is_stranger, mode, parent, pose)| NodeSpec {
                    kind,
                    is_3d: is_3d != is_stranger,
                    mode,
                    parent,
                    pose,
                })
                .collect(),
            frames,
        },
    )
}

fn frame() -> impl Strategy<Value = Frame> {
    use Phase::*;
    let phases = vec![
        Update,
        Update,
        FixedUpdate,
        FixedUpdate,
        First,
        PreUpdate,
        FixedLast,
        PostUpdate,
        Last,
        BetweenFrames,
        PhysicsProcess,
        Process,
    ];
    let actions = prop::collection::vec((select(phases), 0..12_usize, action()), 0..10);
    (0..4_u32, prop::bool::weighted(0.2), actions).prop_map(|(steps, is_paused, actions)| Frame {
        steps,
        is_paused,
        actions,
    })
}

fn action() -> impl Strategy<Value = Action> {
    let edit = prop_oneof![
        4 => vector().prop_map(Edit::Nudge),
        1 => (-99..99_i8).prop_map(Edit::SetX),
        2 => (-9..9_i8).prop_map(Edit::Turn),
        1 => select(vec![0.8, 1.25]).prop_map(Edit::Grow),
        1 => Just(Edit::Mirror),
    ];
    let flag = any::<bool>;
    prop_oneof![
        16 => edit.prop_map(Action::Edit),
        3 => (pose(), flag()).prop_map(|(pose, teleports)| Action::Insert { pose, teleports }),
        4 => vector().prop_map(Action::Slide),
        6 => (0..12_usize, flag()).prop_map(|(parent, keeps_place)| Action::Reparent { parent, keeps_place }),
        1 => Just(Action::Pool),
        2 => Just(Action::ToggleTopLevel),
        2 => (pose(), flag(), flag()).prop_map(|(pose, is_patch, by_child_of)| Action::Spawn { pose, is_patch, by_child_of }),
        3 => Just(Action::Clone),
        1 => Just(Action::Despawn),
        1 => pose().prop_map(Action::Carry),
    ]
}

fn pose() -> impl Strategy<Value = Pose> {
    (vector(), -9..9_i8, select(vec![1.0, 1.0, 0.8, 1.25])).prop_map(|(position, turn, scale)| {
        Pose {
            position,
            turn,
            scale,
        }
    })
}

fn vector() -> impl Strategy<Value = [i8; 3]> {
    [-20..20_i8, -20..20, -20..20]
}
