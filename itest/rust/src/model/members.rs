//! Baked entities, which switch to nodes and back, and what they must touch.
//!
//! Each is an area with the layer and the mask of the other areas, under its level. Its collisions
//! are held against the geometry whenever either side is baked.

use std::collections::HashMap;

use godot::classes::{Area2D, Area3D};

use super::{
    game::*,
    overlaps::{self, Heard, Verdict},
    script::*,
    *,
};

/// How often the entity has taken a form, and whether the last is baked.
#[derive(Component, Clone, Copy, Default, PartialEq)]
pub struct Form(u32, bool);

struct Member {
    entity: Entity,
    scene: GodotResourceHandle<PackedScene>,
    spec: NodeSpec,
    switches: u32,
    nodes: Vec<GodotNodeHandle>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Party {
    Pair(usize),
    Member(usize),
}

#[derive(PartialEq)]
struct Sighting {
    balls: Vec<(Vec3, f32)>,
    is_3d: bool,
    is_baked: bool,
    detector: Option<Entity>,
    /// Any change of this may end a collision, and start it again.
    history: [u32; 3],
}

#[derive(Default)]
pub struct Members {
    all: Vec<Member>,
    last: HashMap<Party, Sighting>,
    started: HashMap<(Entity, Option<Entity>, Option<GodotNodeHandle>), (Party, Party)>,
    certain: HashMap<(Party, Party), [[u32; 3]; 2]>,
    /// How many starts had to come.
    pub demanded: usize,
}

pub fn count_forms(ready: On<SceneReady>, mut forms: Query<(&mut Form, Has<BakedScene>)>) {
    if let Ok((mut form, is_baked)) = forms.get_mut(ready.entity) {
        *form = Form(form.0 + 1, is_baked);
    }
}

impl Members {
    pub fn contains(&self, entity: Entity) -> bool {
        self.all.iter().any(|it| it.entity == entity)
    }

    pub fn spawn(&mut self, spec: &NodeSpec, pairs: &[Pair], world: &mut World) {
        let level = &pairs[usize::from(spec.is_3d)];
        let mut root = match spec.is_3d {
            true => Area3D::new_alloc().upcast(),
            false => Area2D::new_alloc().upcast(),
        };
        overlaps::add_balls(&mut root, spec, (1, 3));
        let scene = GodotResourceHandle::new(pack(root));
        let parent = GodotNodeHandle::new(level.node().unwrap());
        let baked = BakedScene::from_handle(scene.clone()).with_parent(parent);
        let mut entity = world.spawn((baked, level.transform(spec.pose), Form::default()));
        if spec.detects {
            entity.insert(DetectCollisions);
        }
        self.all.push(Member {
            entity: entity.id(),
            scene,
            spec: spec.clone(),
            switches: 0,
            nodes: Vec::new(),
        });
    }

    pub fn act(&mut self, target: usize, action: MemberAction, pairs: &[Pair], world: &mut World) {
        let count = self.all.len().max(1);
        let Some(member) = self.all.get_mut(target % count) else {
            return;
        };
        if let MemberAction::Copy(pose) = action {
            let spec = NodeSpec {
                pose,
                ..member.spec.clone()
            };
            return self.spawn(&spec, pairs, world);
        }
        let Ok(mut entity) = world.get_entity_mut(member.entity) else {
            return;
        };
        let scene = member.scene.clone();
        member.switches += u32::from(!matches!(action, MemberAction::Move(_)));
        match action {
            MemberAction::Move(pose) => {
                *entity.get_mut().unwrap() = pairs[usize::from(member.spec.is_3d)].transform(pose);
            }
            MemberAction::Switch if entity.contains::<BakedScene>() => {
                entity.insert(GodotScene::from_handle(scene));
            }
            MemberAction::Switch => _ = entity.insert(BakedScene::from_handle(scene)),
            MemberAction::ToggleDetection if entity.contains::<DetectCollisions>() => {
                entity.remove::<DetectCollisions>();
            }
            MemberAction::ToggleDetection => _ = entity.insert(DetectCollisions),
            MemberAction::Despawn | MemberAction::Copy(_) => entity.despawn(),
        }
    }

    /// Physics is about to run.
    pub fn look(&mut self, pairs: &[Pair], world: &World) {
        for member in &mut self.all {
            member
                .nodes
                .extend(world.get::<GodotNodeHandle>(member.entity));
        }
        self.last = self.sightings(pairs, world);
    }

    /// Call in a step, with the events that are not between two pairs.
    pub fn check(
        &mut self,
        heard: Vec<Heard>,
        pairs: &[Pair],
        world: &World,
    ) -> Result<(), String> {
        let ended = self.take_events(heard, pairs)?;
        let (now, mut certain) = (self.sightings(pairs, world), HashMap::new());
        for &(a, b) in self.started.values() {
            // A despawned entity's node is there until the end of the step.
            let had_node = |it| self.last.get(&it).is_some_and(|it| !it.is_baked);
            let is_there = now.contains_key(&b) || (matches!(b, Party::Member(_)) && had_node(b));
            let is_possible = is_there && now.get(&a).is_some_and(|it| it.detector.is_some());
            let what = format!("whether {a:?} can touch {b:?}");
            ensure_eq(&what, is_possible || (had_node(a) && had_node(b)), true)?;
        }
        for (&a, &b) in now.keys().flat_map(|a| now.keys().map(move |b| (a, b))) {
            let is_as_seen = |it| {
                self.last.get(&it).filter(|last| {
                    (last.history, last.detector) == (now[&it].history, now[&it].detector)
                })
            };
            let (Some(own), Some(other)) = (is_as_seen(a), is_as_seen(b)) else {
                continue;
            };
            let (verdict, what) = (self.verdict(a, b), format!("whether {a:?} touches {b:?}"));
            let count = self.started.values().filter(|&&it| it == (a, b)).count();
            if verdict != Verdict::Either {
                ensure_eq(&what, count, usize::from(verdict == Verdict::Yes))?;
            }
            if verdict == Verdict::Yes {
                let histories = [own.history, other.history];
                let goes_on = self.certain.get(&(a, b)) == Some(&histories);
                ensure_eq(
                    &format!("{what} with a break"),
                    goes_on && ended.contains(&(a, b)),
                    false,
                )?;
                self.demanded += usize::from(!goes_on);
                certain.insert((a, b), histories);
                if let (Some(own), Party::Member(b)) = (own.detector, b) {
                    let collisions = world.resource::<Collisions>();
                    ensure_eq(
                        &what,
                        collisions.are_touching(own, self.all[b].entity),
                        true,
                    )?;
                }
            }
        }
        self.certain = certain;
        Ok(())
    }

    /// Call when the levels have gone.
    pub fn check_all_ended(
        &mut self,
        heard: Vec<Heard>,
        pairs: &[Pair],
        world: &World,
    ) -> Result<(), String> {
        self.take_events(heard, pairs)?;
        let living = self
            .all
            .iter()
            .filter(|it| world.get::<Form>(it.entity).is_some_and(|it| it.0 > 0));
        let placed = living.filter(|it| world.get::<BakedScene>(it.entity).is_some());
        ensure_eq("the baked entities without a level", placed.count(), 0)?;
        ensure_eq("the starts without an end", self.started.len(), 0)
    }

    fn take_events(
        &mut self,
        heard: Vec<Heard>,
        pairs: &[Pair],
    ) -> Result<Vec<(Party, Party)>, String> {
        let mut ended = Vec::new();
        for heard in heard {
            match heard {
                Heard::Start(it, number) => {
                    let member = |is_it: &dyn Fn(&Member) -> bool| {
                        self.all.iter().position(is_it).map(Party::Member)
                    };
                    let a = number
                        .map(Party::Pair)
                        .or(member(&|member| member.entity == it.entity))
                        .unwrap();
                    let b = match it.other_node {
                        None => member(&|member| Some(member.entity) == it.other),
                        Some(node) => (pairs
                            .iter()
                            .position(|it| it.id() == Some(node.instance_id())))
                        .map(Party::Pair)
                        .or(member(&|member| member.nodes.contains(&node))),
                    };
                    let b = b.ok_or(format!("{a:?} has started to touch a stranger"))?;
                    if self.verdict(a, b) == Verdict::No {
                        return Err(format!(
                            "{a:?} has started to touch {b:?}, which it never met"
                        ));
                    }
                    let old = self
                        .started
                        .insert((it.entity, it.other, it.other_node), (a, b));
                    ensure_eq("a second start", old, None)?;
                }
                Heard::End(it) => {
                    let pair = self.started.remove(&(it.entity, it.other, it.other_node));
                    ended.push(pair.ok_or("an end has no start")?);
                }
            }
        }
        Ok(ended)
    }

    /// As of the last step. Two nodes are physics' business.
    fn verdict(&self, a: Party, b: Party) -> Verdict {
        match (self.last.get(&a), self.last.get(&b)) {
            (Some(own), Some(other)) if !own.is_baked && !other.is_baked => Verdict::Either,
            (Some(own), Some(other))
                if a != b && own.is_3d == other.is_3d && own.detector.is_some() =>
            {
                overlaps::overlap(&own.balls, &other.balls)
            }
            _ => Verdict::No,
        }
    }

    fn sightings(&self, pairs: &[Pair], world: &World) -> HashMap<Party, Sighting> {
        let of_pairs = pairs.iter().enumerate().filter_map(|(number, pair)| {
            let sighting = Sighting {
                balls: overlaps::balls(pair)?,
                is_3d: pair.is_3d,
                is_baked: false,
                detector: overlaps::detector(pair, world).filter(|_| pair.kind == Kind::Area),
                history: overlaps::history(&pair.node()?).into(),
            };
            Some((Party::Pair(number), sighting))
        });
        let of_members = self.all.iter().enumerate().filter_map(|(number, member)| {
            let &Form(forms, is_baked) = world.get(member.entity).filter(|it: &&Form| it.0 > 0)?;
            let level = global_in_godot(&pairs[usize::from(member.spec.is_3d)].twin);
            let global = level * world.get::<Transform>(member.entity)?.compute_affine();
            let sighting = Sighting {
                balls: Vec::from_iter(
                    overlaps::offsets(&member.spec).map(|it| overlaps::ball(global, it)),
                ),
                is_3d: member.spec.is_3d,
                is_baked,
                detector: world
                    .get::<DetectCollisions>(member.entity)
                    .map(|_| member.entity),
                history: [forms, member.switches, 0],
            };
            Some((Party::Member(number), sighting))
        });
        of_pairs.chain(of_members).collect()
    }
}
