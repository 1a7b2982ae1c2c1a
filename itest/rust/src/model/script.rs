//! What a game is made of.

use std::ops::Range;

use proptest::{prelude::*, sample::select};

#[derive(Debug, Clone)]
pub struct Script {
    pub has_child_of: bool,
    pub has_bevy_plugin: bool,
    pub nodes: Vec<NodeSpec>,
    /// Areas that start out baked.
    pub members: Vec<NodeSpec>,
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
    /// Where the shapes of an area or a body are.
    pub shapes: Vec<[i8; 3]>,
    pub detects: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Spatial,
    /// A plain `Node` in 3D, and a `Control` in 2D.
    Other,
    Area,
    Static,
    Character,
    Rigid,
    /// A rigid body that has no velocity.
    Resting,
    Frozen,
    Animatable,
    Scene,
}

impl Kind {
    pub fn can_detect(self) -> bool {
        matches!(
            self,
            Self::Area | Self::Rigid | Self::Resting | Self::Frozen
        )
    }
}

#[derive(Debug, Clone, Default)]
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
    /// Adds the node to its level again, from the pool or not.
    Return,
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
    ToggleDetection,
    ToggleShape(usize),
    Sleep,
    Member(MemberAction),
}

#[derive(Debug, Clone, Copy)]
pub enum MemberAction {
    Move(Pose),
    /// Spawns another like it.
    Copy(Pose),
    /// From baked to nodes, or back.
    Switch,
    ToggleDetection,
    Despawn,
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
    scripts(kinds, 1..6, 1..9, action().boxed())
}

/// More and longer, with bodies that often leave the tree and come back.
pub fn collision_script() -> impl Strategy<Value = Script> {
    use Kind::*;
    let kinds = vec![
        Area, Area, Area, Static, Static, Character, Rigid, Resting, Frozen, Animatable,
    ];
    let action = prop_oneof![
        12 => action(),
        2 => Just(Action::Pool),
        3 => Just(Action::Return),
        1 => Just(Action::ToggleDetection),
        1 => (0..3_usize).prop_map(Action::ToggleShape),
        1 => Just(Action::Sleep),
    ];
    scripts(kinds, 3..8, 3..12, action.boxed()).prop_map(|mut script| {
        // Most stand close together in their level, and some under the first two of them.
        for node in &mut script.nodes {
            node.pose.position = node.pose.position.map(|it| it / 2);
            node.parent = match node.parent {
                2 | 3 => node.parent,
                _ => node.is_3d.into(),
            };
        }
        script
    })
}

/// The same, where some of the areas are baked.
pub fn crowd_script() -> impl Strategy<Value = Script> {
    let action = prop_oneof![
        4 => pose().prop_map(MemberAction::Move),
        1 => pose().prop_map(MemberAction::Copy),
        4 => Just(MemberAction::Switch),
        1 => Just(MemberAction::ToggleDetection),
        1 => Just(MemberAction::Despawn),
    ];
    let frames = prop::collection::vec(frame(action.prop_map(Action::Member).boxed()), 12);
    (collision_script(), collision_script(), frames).prop_map(|(mut script, others, frames)| {
        let is_3d = script.nodes[0].is_3d;
        let members = others.nodes.into_iter().take(4);
        script.members = members.map(|it| NodeSpec { is_3d, ..it }).collect();
        for (frame, more) in script.frames.iter_mut().zip(frames) {
            frame.actions.extend(more.actions);
        }
        script
    })
}

fn scripts(
    kinds: Vec<Kind>,
    nodes: Range<usize>,
    frames: Range<usize>,
    action: BoxedStrategy<Action>,
) -> impl Strategy<Value = Script> {
    let node = (
        select(kinds),
        prop::bool::weighted(0.1),
        select(vec![0, 0, 0, 1, 2]),
        0..8_usize,
        pose(),
        prop::collection::vec(vector(), 1..4),
        prop::bool::weighted(0.8),
    );
    let parts = (
        any::<[bool; 3]>(),
        prop::collection::vec(node, nodes),
        prop::collection::vec(frame(action), frames),
    );
    parts.prop_map(
        |([has_child_of, has_bevy_plugin, is_3d], nodes, frames)| Script {
            has_child_of,
            has_bevy_plugin,
            members: Vec::new(),
            nodes: (nodes.into_iter())
                .map(
                    |(kind, is_stranger, mode, parent, pose, shapes, detects)| NodeSpec {
                        kind,
                        is_3d: is_3d != is_stranger,
                        mode,
                        parent,
                        pose,
                        shapes,
                        detects,
                    },
                )
                .collect(),
            frames,
        },
    )
}

fn frame(action: BoxedStrategy<Action>) -> impl Strategy<Value = Frame> {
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
    let actions = prop::collection::vec((select(phases), 0..12_usize, action), 0..10);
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
