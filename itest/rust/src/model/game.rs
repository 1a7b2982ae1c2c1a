//! The two trees, and how they are compared.

use godot::classes::{ClassDb, Control};

use super::{
    members::Members,
    overlaps::{self, Overlaps},
    script::*,
    *,
};

pub const MODES: [TransformSync; 3] = [
    TransformSync::TwoWay,
    TransformSync::ToGodot,
    TransformSync::FromGodot,
];

/// Of the rigid bodies, in their parent's space.
const VELOCITY: Vec3 = Vec3::new(60.0, -30.0, 0.0);

pub struct Game {
    pub pairs: Vec<Pair>,
    /// Entities without a node, with the pair that they are a child of.
    pub carried: Vec<(Entity, usize)>,
    pub delta: f32,
    pub overlaps: Overlaps,
    pub members: Members,
    actions: Vec<(Phase, usize, Action)>,
    is_paused: bool,
    /// Whether anything may have been done to a node since Bevy last read them all.
    has_script_acted: bool,
    fault: Result<(), String>,
}

/// A node and its twin. A body's twin is a plain node, which stays where it is put.
pub struct Pair {
    pub real: Original,
    pub twin: Gd<Node>,
    pub kind: Kind,
    pub is_3d: bool,
    pub mode: TransformSync,
    /// How far a rigid body is ahead of its node.
    pub lead: Vec3,
    pub unsynced: Unsynced,
}

#[derive(Clone)]
pub enum Original {
    Node(Gd<Node>),
    Requested(Entity),
}

/// What one side has done that the other cannot know of yet.
#[derive(Default)]
pub struct Unsynced {
    pub bevy_edit: bool,
    pub script_edit: bool,
    pub reparent: bool,
    /// Until the next `First`.
    pub relationship: bool,
}

impl Game {
    /// The first two pairs are the levels, in 2D and 3D. They are turned, and stay where they are.
    pub fn new(test: &TestContext, nodes: &[NodeSpec]) -> Self {
        let roots = [test.add(node("Real")), test.add(excluded(node("Twin")))];
        let level = |is_3d| NodeSpec {
            kind: Kind::Spatial,
            is_3d,
            mode: 0,
            parent: 0,
            pose: Pose {
                position: [100, 50, 0],
                turn: 2,
                scale: 1.0,
            },
            shapes: Vec::new(),
            detects: false,
        };
        let mut pairs: Vec<Pair> = Vec::new();
        for spec in [level(false), level(true)].iter().chain(nodes) {
            let pair = Pair::new(spec);
            let parent = match pair.is_pinned() {
                true => pairs.get(usize::from(spec.is_3d)),
                false => pairs.get(spec.parent).filter(|_| pairs.len() >= 2),
            };
            let [real, twin] =
                parent.map_or(roots.clone(), |it| [it.node().unwrap(), it.twin.clone()]);
            let mut body = pair.node().unwrap();
            overlaps::add_shapes(&mut body, spec, pairs.len());
            if spec.kind == Kind::Rigid {
                let velocity = global_in_godot(&real).transform_vector3(VELOCITY);
                body.set("linear_velocity", &pair.vector(velocity));
            }
            under(&real, body);
            under(&twin, pair.twin.clone());
            pairs.push(pair);
        }
        Self {
            pairs,
            carried: Vec::new(),
            delta: 0.0,
            overlaps: Overlaps::default(),
            members: Members::default(),
            actions: Vec::new(),
            is_paused: false,
            has_script_acted: false,
            fault: Ok(()),
        }
    }

    pub fn begin_frame(&mut self, frame: &Frame) {
        (self.actions, self.is_paused) = (frame.actions.clone(), frame.is_paused);
        self.run_scripts(Phase::BetweenFrames);
    }

    pub fn begin_step(&mut self, delta: f32) {
        self.delta = delta;
        for pair in self
            .pairs
            .iter_mut()
            .filter(|it| !self.is_paused && it.twin.is_instance_valid())
        {
            let lead = std::mem::take(&mut pair.lead);
            if pair.kind == Kind::Rigid {
                pair.nudge(&mut pair.twin.clone(), lead);
            }
        }
    }

    pub fn end_step(&mut self, delta: f32) {
        self.run_scripts(Phase::PhysicsProcess);
        for pair in self.pairs.iter_mut().filter(|_| !self.is_paused) {
            pair.lead = VELOCITY * delta * f32::from(pair.is_in_tree());
        }
    }

    pub fn before_physics(&mut self, world: &World) {
        if !self.is_paused {
            self.overlaps.look(&self.pairs, world);
            self.members.look(&self.pairs, world);
        }
    }

    pub fn run_scripts(&mut self, phase: Phase) {
        for (target, action) in self.due(phase) {
            self.has_script_acted = true;
            self.act_as_script(target, action);
            if phase != Phase::PhysicsProcess || self.is_paused {
                self.overlaps.note_moves(&self.pairs);
            }
        }
    }

    pub fn run_systems(&mut self, phase: Phase, world: &mut World) {
        let has_polled = matches!(phase, Phase::First | Phase::FixedUpdate);
        let has_written = has_polled || matches!(phase, Phase::Update | Phase::Last);
        for pair in &mut self.pairs {
            if let Original::Requested(entity) = pair.real
                && let Some(handle) = world.get::<GodotNodeHandle>(entity)
            {
                pair.real = Original::Node(Gd::from_instance_id(handle.instance_id()));
            }
            pair.unsynced.script_edit &= !has_polled;
            pair.unsynced.bevy_edit &= !has_written;
            pair.unsynced.reparent &= !has_written;
            pair.unsynced.relationship &= phase != Phase::First;
        }
        self.has_script_acted &= !has_polled;
        if has_written && self.fault.is_ok() {
            self.fault = self
                .compare(world)
                .map_err(|it| format!("in {phase:?}, {it}"));
        }
        if phase == Phase::FixedUpdate && self.fault.is_ok() {
            self.fault = (self.overlaps.check(&self.pairs, &self.members, world)).and_then(|()| {
                let heard = std::mem::take(&mut self.overlaps.foreign);
                self.members.check(heard, &self.pairs, world)
            });
        }
        for (target, action) in self.due(phase) {
            self.act_as_system(target, action, phase, world);
            if !Engine::singleton().is_in_physics_frame() || self.is_paused {
                self.overlaps.note_moves(&self.pairs);
            }
        }
    }

    pub fn end_frame(&mut self, world: &World) -> Result<(), String> {
        self.actions.clear();
        self.fault.clone()?;
        self.compare(world)
    }

    fn due(&self, phase: Phase) -> Vec<(usize, Action)> {
        let due = self.actions.iter().filter(|it| it.0 == phase);
        due.map(|it| (2 + it.1 % (self.pairs.len() - 2), it.2))
            .collect()
    }

    fn compare(&self, world: &World) -> Result<(), String> {
        for (number, pair) in self.pairs.iter().enumerate() {
            let Original::Node(real) = &pair.real else {
                continue;
            };
            let what = |part: &str| format!("{part} of node {number}");
            ensure_eq(
                &what("the life"),
                real.is_instance_valid(),
                pair.twin.is_instance_valid(),
            )?;
            if !pair.is_alive() || !pair.has_transform() {
                continue;
            }
            let local = |node: &Gd<Node>| affine(&node.clone().call("get_transform", &[]));
            ensure_close(&what("the transform"), local(real), local(&pair.twin))?;
            if !real.is_inside_tree() {
                continue;
            }
            let global = global_in_godot(&pair.twin);
            ensure_close(&what("the global transform"), global_in_godot(real), global)?;
            let Some(entity) = pair.entity(world).filter(|_| !self.has_script_acted) else {
                continue;
            };
            let transform = |it| world.get::<Transform>(it).map(Transform::compute_affine);
            let found = |it| world.get::<GlobalTransform>(it).unwrap().affine();
            ensure_close(
                &what("`Transform`"),
                transform(entity).unwrap(),
                local(real),
            )?;
            ensure_close(&what("`GlobalTransform`"), found(entity), global)?;
            for &(child, _) in self.carried.iter().filter(|it| it.1 == number) {
                if let Some(local) = transform(child) {
                    ensure_close(&what("a child"), found(child), global * local)?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        for pair in &self.pairs {
            let twin = || pair.twin.is_instance_valid().then(|| pair.twin.clone());
            let nodes = pair.node().into_iter().chain(twin());
            nodes
                .filter(|it| it.get_parent().is_none())
                .for_each(Gd::free);
        }
    }
}

impl Pair {
    fn new(spec: &NodeSpec) -> Self {
        let make = |kind| {
            let class = match kind {
                Kind::Other if spec.is_3d => return Node::new_alloc(),
                Kind::Other => return Control::new_alloc().upcast(),
                Kind::Spatial | Kind::Scene => "Node",
                Kind::Area => "Area",
                Kind::Static => "StaticBody",
                Kind::Character => "CharacterBody",
                Kind::Rigid | Kind::Resting | Kind::Frozen => "RigidBody",
                Kind::Animatable => "AnimatableBody",
            };
            let class = format!("{class}{}", if spec.is_3d { "3D" } else { "2D" });
            ClassDb::singleton().instantiate(&class).to()
        };
        let mut real: Gd<Node> = make(spec.kind);
        let twin = make(if spec.kind == Kind::Other {
            Kind::Other
        } else {
            Kind::Spatial
        });
        // Physics moves a rigid body, so it has to be read.
        let mode = if matches!(spec.kind, Kind::Rigid | Kind::Resting) {
            0
        } else {
            spec.mode
        };
        real.set_meta("mode", &mode.to_variant());
        for (property, value) in [
            ("gravity_scale", 0.0.to_variant()),
            ("linear_damp_mode", 1.to_variant()),
            ("freeze_mode", 1.to_variant()),
            ("freeze", (spec.kind == Kind::Frozen).to_variant()),
        ] {
            real.set(property, &value);
        }
        let pair = Self {
            real: Original::Node(real.clone()),
            twin,
            kind: spec.kind,
            is_3d: spec.is_3d,
            mode: MODES[usize::from(mode)],
            lead: Vec3::ZERO,
            unsynced: Unsynced::default(),
        };
        for mut node in [real, pair.twin.clone()] {
            pair.place(&mut node, pair.transform(spec.pose));
        }
        pair
    }

    pub fn node(&self) -> Option<Gd<Node>> {
        match &self.real {
            Original::Node(node) => node.is_instance_valid().then(|| node.clone()),
            Original::Requested(_) => None,
        }
    }

    pub fn id(&self) -> Option<InstanceId> {
        match &self.real {
            Original::Node(node) => Some(node.instance_id_unchecked()),
            Original::Requested(_) => None,
        }
    }

    pub fn is_in_tree(&self) -> bool {
        self.node().is_some_and(|it| it.is_inside_tree())
    }

    pub fn entity(&self, world: &World) -> Option<Entity> {
        let node = self.node().filter(|it| it.is_inside_tree())?;
        let entity = world
            .resource::<NodeEntityIndex>()
            .get(node.instance_id())?;
        // One that is leaving has lost its node, even if that has come back.
        world.get::<Mirrored>(entity)?;
        world.get::<Transform>(entity).map(|_| entity)
    }

    /// Neither freed, nor about to be.
    pub fn is_alive(&self) -> bool {
        self.twin.is_instance_valid()
            && std::iter::successors(Some(self.twin.clone()), |it| it.get_parent())
                .all(|it| !it.is_queued_for_deletion())
    }

    /// Godot itself delays or drops what a script or a parent does to these, so only Bevy moves them.
    pub fn is_pinned(&self) -> bool {
        matches!(
            self.kind,
            Kind::Rigid | Kind::Resting | Kind::Frozen | Kind::Animatable
        )
    }

    pub fn has_transform(&self) -> bool {
        self.kind != Kind::Other || !self.is_3d
    }
}

fn ensure_close(what: &str, found: Affine3A, expected: Affine3A) -> Result<(), String> {
    let size = expected.translation.length().max(100.0);
    let is_close = found
        .matrix3
        .abs_diff_eq(expected.matrix3, 2e-3 * expected.x_axis.length())
        && found
            .translation
            .abs_diff_eq(expected.translation, 5e-4 * size);
    match is_close {
        true => Ok(()),
        false => Err(format!("{what} is {found}, but the twin has {expected}")),
    }
}

pub fn vec3_of(node: &Gd<Node>, property: &str) -> Vec3 {
    let value = node.get(property);
    (value.try_to::<Vector3>().map(IntoBevy::into_bevy))
        .unwrap_or_else(|_| value.to::<Vector2>().into_bevy().extend(0.0))
}
