//! Works out from the twins what must touch, and holds the collision events against that.
//!
//! Every shape is a ball. No body has another in its mask but the static and animatable ones, which
//! have the rigid ones. So physics reports contacts, and pushes nothing away from its twin.

use std::collections::{HashMap, HashSet};

use godot::classes::{CircleShape2D, CollisionShape2D, CollisionShape3D, SphereShape3D};

use super::{game::*, members::Members, script::*, *};

const RADIUS: f32 = 9.0;
/// Two shapes that are this near to touching may or may not.
const MARGIN: f32 = 0.2;

#[derive(Component, Clone, Copy)]
pub struct Number(pub usize);

/// Where a node's shapes were when physics ran.
#[derive(Clone)]
struct Sighting {
    balls: Vec<(Vec3, f32)>,
    basis: Mat3A,
    /// Whether `basis` was another in the step before.
    has_turned: bool,
    history: History,
    /// The entity that detected, if one did.
    detector: Option<Entity>,
}

/// How often each thing has been done to a node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct History {
    exits: u32,
    switches: u32,
    shape_edits: u32,
}

impl From<History> for [u32; 3] {
    fn from(it: History) -> Self {
        [it.exits, it.switches, it.shape_edits]
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    No,
    Either,
    Yes,
}

pub enum Heard {
    Start(CollisionStarted, Option<usize>),
    End(CollisionEnded),
}

struct Contact {
    pair: (usize, usize),
    other: Option<Entity>,
    exits: [u32; 2],
}

#[derive(Default)]
pub struct Overlaps {
    /// In the last physics step, and in the one before.
    last: HashMap<usize, Sighting>,
    earlier: HashMap<usize, Sighting>,
    heard: Trace<Heard>,
    /// The events of baked entities and their nodes.
    pub foreign: Vec<Heard>,
    /// Godot Physics forgets a pair that has been moved apart before it has reported.
    moved_between_steps: HashSet<usize>,
    started: HashMap<(Entity, Option<GodotNodeHandle>), Contact>,
    /// The pairs that had to touch at the last check, and those that did.
    certain: HashMap<(usize, usize), [History; 2]>,
    touching: HashSet<(usize, usize)>,
    /// How many starts had to come.
    pub demanded: usize,
}

pub fn add_shapes(body: &mut Gd<Node>, spec: &NodeSpec, number: usize) {
    let (layer, mask) = match spec.kind {
        Kind::Area => (1, 3),
        Kind::Static | Kind::Animatable => (1, 2),
        Kind::Character => (1, 0),
        Kind::Rigid | Kind::Resting | Kind::Frozen => (2, 0),
        Kind::Spatial | Kind::Other | Kind::Scene => return,
    };
    add_balls(body, spec, (layer, mask));
    body.set_meta("number", &(number as u32).to_variant());
    if spec.detects && spec.kind.can_detect() {
        body.set_meta("detects", &true.to_variant());
    }
    let node = body.clone();
    let left = Callable::from_fn("left", move |_| count(&node, "exits"));
    body.connect("tree_exiting", &left);
}

pub fn offsets(spec: &NodeSpec) -> impl Iterator<Item = Vec3> {
    let factors = if spec.is_3d {
        Vec3::splat(0.5)
    } else {
        Vec3::ONE.with_z(0.0)
    };
    (spec.shapes.iter()).map(move |it| Vec3::from(it.map(f32::from)) * factors)
}

pub fn add_balls(body: &mut Gd<Node>, spec: &NodeSpec, (layer, mask): (u32, u32)) {
    body.set("collision_layer", &layer.to_variant());
    body.set("collision_mask", &mask.to_variant());
    for offset in offsets(spec).map(IntoGodot::into_godot) {
        if spec.is_3d {
            let (mut shape, mut ball) = (CollisionShape3D::new_alloc(), SphereShape3D::new_gd());
            ball.set_radius(RADIUS);
            shape.set_shape(&ball);
            shape.set_position(offset);
            under(body, shape);
        } else {
            let (mut shape, mut ball) = (CollisionShape2D::new_alloc(), CircleShape2D::new_gd());
            ball.set_radius(RADIUS);
            shape.set_shape(&ball);
            shape.set_position(Vector2::new(offset.x, offset.y));
            under(body, shape);
        }
    }
}

pub fn shapes(body: &Gd<Node>) -> Vec<Gd<Node>> {
    let is_shape = |it: &Gd<Node>| it.get_class().begins_with("CollisionShape");
    body.get_children().iter_shared().filter(is_shape).collect()
}

pub fn count(node: &Gd<Node>, what: &str) {
    (node.clone()).set_meta(what, &(counted(node, what) + 1).to_variant());
}

fn counted(node: &Gd<Node>, what: &str) -> u32 {
    node.get_meta_ex(what).default(&0.to_variant()).done().to()
}

impl Overlaps {
    pub fn listen(&self, app: &mut App) {
        let (starts, ends) = (self.heard.clone(), self.heard.clone());
        app.add_observer(move |it: On<CollisionStarted>, numbers: Query<&Number>| {
            starts.push(Heard::Start(
                *it,
                numbers.get(it.entity).ok().map(|it| it.0),
            ));
        })
        .add_observer(move |it: On<CollisionEnded>| ends.push(Heard::End(*it)))
        .add_node_initializer(|node: Gd<Node>, entity| {
            if node.has_meta("number") {
                entity.insert(Number(counted(&node, "number") as usize));
            }
            if node.has_meta("detects") {
                entity.insert(DetectCollisions);
            }
        });
    }

    /// Physics is about to run.
    pub fn look(&mut self, pairs: &[Pair], world: &World) {
        let sightings =
            (pairs.iter().enumerate()).filter_map(|(number, it)| Some((number, sight(it, world)?)));
        self.earlier = std::mem::replace(&mut self.last, sightings.collect());
        for (number, last) in &mut self.last {
            last.has_turned = (self.earlier.get(number)).is_some_and(|it| it.basis != last.basis);
        }
        self.moved_between_steps.clear();
    }

    /// Call outside the steps, wherever a node may have been moved.
    pub fn note_moves(&mut self, pairs: &[Pair]) {
        let has_moved = |&(&number, last): &(&usize, &Sighting)| {
            balls(&pairs[number]).is_some_and(|it| it != last.balls)
        };
        let moved = self.last.iter().filter(has_moved);
        self.moved_between_steps
            .extend(moved.map(|(number, _)| number));
    }

    /// Call in a step, when its events have been delivered.
    pub fn check(
        &mut self,
        pairs: &[Pair],
        members: &Members,
        world: &World,
    ) -> Result<(), String> {
        let ended = self.take_events(pairs, world)?;
        let contacts: HashMap<_, _> = (self.started.iter())
            .map(|(&(entity, _), it)| (it.pair, (entity, it)))
            .collect();
        let mut certain = HashMap::new();
        for (a, b) in (0..pairs.len()).flat_map(|a| (0..pairs.len()).map(move |b| (a, b))) {
            let (verdict, contact) = (self.verdict(a, b, pairs, world), contacts.get(&(a, b)));
            let what = format!("whether {a} touches {b}");
            if verdict != Verdict::Either {
                ensure_eq(&what, contact.is_some(), verdict == Verdict::Yes)?;
            }
            if let (Verdict::Yes, Some((_, contact))) = (verdict, contact) {
                let histories = [a, b].map(|it| self.last[&it].history);
                let exits = histories.map(|it| it.exits);
                ensure_eq(&format!("{what} anew"), contact.exits, exits)?;
                let goes_on = self.certain.get(&(a, b)) == Some(&histories);
                let has_flickered = goes_on && ended.contains(&(a, b));
                ensure_eq(&format!("{what} with a break"), has_flickered, false)?;
                self.demanded += usize::from(!goes_on);
                certain.insert((a, b), histories);
            }
        }

        let collisions = world.resource::<Collisions>();
        for entity in pairs.iter().filter_map(|it| it.entity(world)) {
            let sides = (contacts
                .values()
                .filter_map(|&(own, it)| Some((own, it.other?))))
            .flat_map(|(own, other)| [(own, other), (other, own)]);
            let mut expected = Vec::from_iter(sides.filter(|it| it.0 == entity).map(|it| it.1));
            let is_pair = |it: &Entity| !members.contains(*it);
            let mut found = Vec::from_iter(collisions.touching(entity).filter(is_pair));
            expected.sort();
            expected.dedup();
            found.sort();
            ensure_eq("`Collisions`", found, expected)?;
        }
        (self.touching, self.certain) = (contacts.into_keys().collect(), certain);
        Ok(())
    }

    /// Call when all nodes have gone.
    pub fn check_all_ended(&mut self, pairs: &[Pair], world: &World) -> Result<(), String> {
        self.take_events(pairs, world)?;
        ensure_eq("the starts without an end", self.started.len(), 0)
    }

    /// Returns the pairs that have had an end.
    fn take_events(
        &mut self,
        pairs: &[Pair],
        world: &World,
    ) -> Result<HashSet<(usize, usize)>, String> {
        let mut ended = HashSet::new();
        for heard in self.heard.take() {
            match heard {
                Heard::Start(start, a) => {
                    let node = start.other_node.map(GodotNodeHandle::instance_id);
                    let b = pairs
                        .iter()
                        .position(|it| node.is_some() && it.id() == node);
                    let Some((a, b)) = a.zip(b) else {
                        self.foreign.push(heard);
                        continue;
                    };
                    if self.geometry(a, b, pairs, false) == Verdict::No {
                        return Err(format!("{a} has started to touch {b}, which it never met"));
                    }
                    let contact = Contact {
                        pair: (a, b),
                        other: start.other,
                        exits: [a, b].map(|it| pairs[it].node().map_or(0, |it| history(&it).exits)),
                    };
                    if let Some(entity) = pairs[b].entity(world).filter(|_| self.stays(b, pairs)) {
                        ensure_eq("`other`", start.other, Some(entity))?;
                    }
                    let old = (self.started).insert((start.entity, start.other_node), contact);
                    ensure_eq("a second start", old.is_some(), false)?;
                }
                Heard::End(end) => match self.started.remove(&(end.entity, end.other_node)) {
                    Some(contact) => _ = ended.insert(contact.pair),
                    None => self.foreign.push(heard),
                },
            }
        }
        Ok(ended)
    }

    /// Whether `a` must now be known to touch `b`.
    fn verdict(&self, a: usize, b: usize, pairs: &[Pair], world: &World) -> Verdict {
        let (Some(own), Some(other)) = (sight(&pairs[a], world), sight(&pairs[b], world)) else {
            return Verdict::No;
        };
        let verdict = self.geometry(a, b, pairs, self.touching.contains(&(a, b)));
        if verdict == Verdict::No || own.detector.is_none() {
            return Verdict::No;
        }
        // What has changed between two steps may already show.
        let is_as_seen = self.last[&a].detector == own.detector
            && [self.last[&a].history, self.last[&b].history] == [own.history, other.history]
            && !self.moved_between_steps.contains(&a)
            && !self.moved_between_steps.contains(&b);
        if is_as_seen { verdict } else { Verdict::Either }
    }

    fn geometry(&self, a: usize, b: usize, pairs: &[Pair], goes_on: bool) -> Verdict {
        let (own, other) = (&pairs[a], &pairs[b]);
        let interacts =
            own.kind == Kind::Area || matches!(other.kind, Kind::Static | Kind::Animatable);
        let (Some(own_last), Some(other_last)) = (self.last.get(&a), self.last.get(&b)) else {
            return Verdict::No;
        };
        if a == b || own.is_3d != other.is_3d || !own.kind.can_detect() || !interacts {
            return Verdict::No;
        }
        let now = overlap(&own_last.balls, &other_last.balls);
        if !matches!(
            other.kind,
            Kind::Character | Kind::Frozen | Kind::Animatable
        ) {
            return now;
        }
        // Physics compares a kinematic body where it was a step ago.
        let earlier = |it| {
            let earlier = self.earlier.get(&it)?;
            (earlier.history.exits == self.last[&it].history.exits).then_some(earlier)
        };
        let Some(other_earlier) = earlier(b) else {
            return if now == Verdict::No {
                now
            } else {
                Verdict::Either
            };
        };
        let lagging = overlap(&own_last.balls, &other_earlier.balls);
        let before = earlier(a).map_or(Verdict::No, |it| overlap(&it.balls, &other_earlier.balls));
        let is_area = own.kind == Kind::Area;
        let has_edits = |it| earlier(it).is_some_and(|old| old.history != self.last[&it].history);
        // Jolt scales and mirrors the shapes at once.
        let is_rescaled =
            (other_earlier.basis.determinant() - other_last.basis.determinant()).abs() > 1e-3;
        // A query of Godot Physics goes by the bounds from before a kinematic body's last turn.
        let is_hidden =
            other_earlier.has_turned && matches!(own.kind, Kind::Frozen | Kind::Resting);
        if is_rescaled
            || (is_hidden && lagging != Verdict::No)
            || has_edits(b)
            || (has_edits(a) && now != lagging)
        {
            Verdict::Either
        } else if lagging == Verdict::No {
            Verdict::No
        } else if lagging == Verdict::Yes && (!is_area || now == Verdict::Yes) {
            Verdict::Yes
        } else if is_area && now == Verdict::No && before == Verdict::No && !goes_on {
            Verdict::No
        } else if lagging == Verdict::Yes && self.has_stood_still(a) {
            Verdict::Yes
        } else {
            Verdict::Either
        }
    }

    fn has_stood_still(&self, number: usize) -> bool {
        let last = &self.last[&number];
        (self.earlier.get(&number)).is_some_and(|it| {
            (it.history, it.detector, &it.balls) == (last.history, last.detector, &last.balls)
        })
    }

    /// Whether the node has not left the tree since physics ran.
    fn stays(&self, number: usize, pairs: &[Pair]) -> bool {
        let exits = pairs[number].node().map(|it| history(&it).exits);
        exits == self.last.get(&number).map(|it| it.history.exits)
    }
}

fn sight(pair: &Pair, world: &World) -> Option<Sighting> {
    Some(Sighting {
        balls: balls(pair)?,
        basis: global_in_godot(&pair.twin).matrix3,
        has_turned: false,
        history: history(&pair.node()?),
        detector: detector(pair, world),
    })
}

/// The center and the radius of each enabled shape. `None` outside the tree.
pub fn balls(pair: &Pair) -> Option<Vec<(Vec3, f32)>> {
    let node = pair.node().filter(|it| it.has_meta("number"))?;
    let global = node.is_inside_tree().then(|| global_in_godot(&pair.twin))?;
    let enabled = (shapes(&node).into_iter()).filter(|it| !it.get("disabled").to::<bool>());
    let balls = enabled.map(|it| ball(global, vec3_of(&it, "position")));
    Some(balls.collect())
}

pub fn ball(global: Affine3A, offset: Vec3) -> (Vec3, f32) {
    (
        global.transform_point3(offset),
        RADIUS * global.x_axis.length(),
    )
}

pub fn overlap(a: &[(Vec3, f32)], b: &[(Vec3, f32)]) -> Verdict {
    let pairs = a.iter().flat_map(|a| b.iter().map(move |b| (a, b)));
    let gaps = pairs.map(|(a, b)| a.0.distance(b.0) - a.1 - b.1);
    match gaps.fold(f32::INFINITY, f32::min) {
        gap if gap < -MARGIN => Verdict::Yes,
        gap if gap > MARGIN => Verdict::No,
        _ => Verdict::Either,
    }
}

pub fn history(node: &Gd<Node>) -> History {
    History {
        exits: counted(node, "exits"),
        switches: counted(node, "switches"),
        shape_edits: counted(node, "shape_edits"),
    }
}

pub fn detector(pair: &Pair, world: &World) -> Option<Entity> {
    (pair.entity(world)).filter(|&it| world.get::<DetectCollisions>(it).is_some())
}
