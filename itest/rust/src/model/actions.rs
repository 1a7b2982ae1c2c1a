//! What scripts and systems do. An action that makes no sense where it falls is left out.

use bevy::ecs::system::RunSystemOnce;

use super::{
    game::*,
    overlaps::{count, shapes},
    script::*,
    *,
};

impl Game {
    pub fn act_as_script(&mut self, target: usize, action: Action) {
        let action = self.pairs[target].resolve(action);
        self.change_body(target, action);
        let pair = &self.pairs[target];
        let Some(real) = pair.node().filter(|_| pair.is_alive() && !pair.is_pinned()) else {
            return;
        };
        let is_read = pair.has_transform() && pair.mode != TransformSync::ToGodot;
        let both = [real, pair.twin.clone()];
        match action {
            Action::Edit(edit) if is_read => {
                both.into_iter().for_each(|mut it| pair.edit(&mut it, edit));
            }
            Action::ToggleTopLevel if is_read && both[0].is_inside_tree() => {
                let is_on = !both[0].get("top_level").to::<bool>();
                both.into_iter()
                    .for_each(|mut it| it.set("top_level", &is_on.to_variant()));
            }
            _ => return self.change_tree(target, action),
        }
        self.pairs[target].unsynced.script_edit = true;
    }

    pub fn act_as_system(
        &mut self,
        target: usize,
        action: Action,
        phase: Phase,
        world: &mut World,
    ) {
        if let Action::Member(action) = action {
            return self.members.act(target, action, &self.pairs, world);
        }
        let action = self.pairs[target].resolve(action);
        self.change_body(target, action);
        let pair = &self.pairs[target];
        if !pair.is_alive() {
            return;
        }
        match (action, &pair.real, pair.entity(world)) {
            (Action::Spawn { .. }, &Original::Requested(parent), _)
            | (Action::Spawn { .. }, _, Some(parent)) => {
                self.spawn(target, parent, action, world);
            }
            (Action::Reparent { .. } | Action::Pool, Original::Node(_), _) if !pair.is_pinned() => {
                self.write_others(target, world);
                self.change_tree(target, action);
            }
            (Action::Slide(velocity), _, Some(entity))
                if pair.kind == Kind::Character && phase == Phase::FixedUpdate =>
            {
                self.write_others(target, world);
                self.pairs[target].slide(entity, velocity, self.delta, world);
            }
            (Action::ToggleDetection, Original::Node(node), Some(entity))
                if pair.kind.can_detect() =>
            {
                count(node, "switches");
                if node.has_meta("detects") {
                    node.clone().remove_meta("detects");
                    world.entity_mut(entity).remove::<DetectCollisions>();
                } else {
                    node.clone().set_meta("detects", &true.to_variant());
                    world.entity_mut(entity).insert(DetectCollisions);
                }
            }
            (Action::Clone, _, Some(entity)) => self.clone_scene(target, entity, world),
            (Action::Despawn, _, Some(entity)) if !self.has_requests() => {
                world.despawn(entity);
                self.pairs[target].twin.queue_free();
            }
            (Action::Carry(pose), _, Some(entity)) => {
                let child = world.spawn((pair.transform(pose), ChildOf(entity))).id();
                self.carried.push((child, target));
            }
            (_, _, Some(entity)) => {
                self.pairs[target].edit_entity(action, world.entity_mut(entity));
            }
            _ => {}
        }
    }

    /// What scripts and systems do alike to an area or a body.
    fn change_body(&mut self, target: usize, action: Action) {
        let pair = &self.pairs[target];
        let Some(mut body) = pair
            .node()
            .filter(|it| it.has_meta("number") && pair.is_alive())
        else {
            return;
        };
        let is_simulated = matches!(pair.kind, Kind::Rigid | Kind::Resting);
        match action {
            Action::ToggleShape(number) => {
                let shapes = shapes(&body);
                let mut shape = shapes[number % shapes.len()].clone();
                let is_disabled = !shape.get("disabled").to::<bool>();
                shape.set("disabled", &is_disabled.to_variant());
                count(&body, "shape_edits");
            }
            Action::Sleep if pair.kind == Kind::Resting => body.set("sleeping", &true.to_variant()),
            Action::Pool | Action::Reparent { .. }
                if is_simulated && !pair.unsynced.bevy_edit && !self.has_requests() =>
            {
                let level = &self.pairs[usize::from(pair.is_3d)];
                let parents = [level.node().unwrap(), level.twin.clone()];
                for (node, parent) in [body, pair.twin.clone()].into_iter().zip(parents) {
                    if node.is_inside_tree() {
                        detach(&node);
                    }
                    if matches!(action, Action::Reparent { .. }) {
                        under(&parent, node);
                    }
                }
                self.pairs[target].lead = Vec3::ZERO;
            }
            _ => {}
        }
    }

    /// Godot works out a reparent or a slide from where the nodes are, so a game that has moved the
    /// parents writes that first.
    fn write_others(&mut self, target: usize, world: &mut World) {
        if (self.pairs.iter().enumerate())
            .any(|(number, it)| number != target && it.unsynced.bevy_edit)
        {
            write_transforms(world);
            for Pair { unsynced, .. } in &mut self.pairs {
                (unsynced.bevy_edit, unsynced.reparent) = (false, false);
            }
        }
    }

    fn change_tree(&mut self, target: usize, action: Action) {
        let pair = &self.pairs[target];
        let both = [pair.node().unwrap(), pair.twin.clone()];
        let is_in_tree = pair.twin.is_inside_tree();
        match action {
            Action::Pool if is_in_tree && !self.has_requests() => both.iter().for_each(detach),
            // Back under its old parent, it would look like an edit that crosses Bevy's.
            _ if pair.unsynced.bevy_edit && pair.unsynced.reparent => return,
            Action::Reparent {
                parent,
                keeps_place,
            } => {
                let parent = &self.pairs[parent % self.pairs.len()];
                let Some(real_parent) = parent
                    .node()
                    .filter(|it| parent.is_alive() && it.is_inside_tree())
                else {
                    return;
                };
                if parent.twin == pair.twin || pair.twin.is_ancestor_of(&parent.twin) {
                    return;
                }
                for (mut node, mut parent) in
                    both.into_iter().zip([real_parent, parent.twin.clone()])
                {
                    match node.get_parent() {
                        Some(_) => node
                            .reparent_ex(&parent)
                            .keep_global_transform(keeps_place && is_in_tree)
                            .done(),
                        None => parent.add_child(&node),
                    }
                }
            }
            _ => return,
        }
        let unsynced = &mut self.pairs[target].unsynced;
        (unsynced.reparent, unsynced.relationship) = (true, true);
    }

    fn has_requests(&self) -> bool {
        self.pairs
            .iter()
            .any(|it| matches!(it.real, Original::Requested(_)))
    }

    fn spawn(&mut self, parent: usize, parent_entity: Entity, action: Action, world: &mut World) {
        let Action::Spawn {
            pose,
            is_patch,
            by_child_of,
        } = action
        else {
            return;
        };
        let pair = &self.pairs[parent];
        let authored = Pose {
            position: [1, 2, 3],
            turn: 1,
            scale: 2.0,
        };
        let (authored, given) = (pair.transform(authored), pair.transform(pose));
        let mut scene = GodotScene::from_handle(pack(pair.make_twin(authored)).into());
        let mut entity = world.spawn_empty();
        match pair.node().filter(|_| !by_child_of) {
            Some(node) => scene = scene.with_parent(GodotNodeHandle::new(node)),
            None => _ = entity.insert(ChildOf(parent_entity)),
        }
        let expected = if is_patch {
            entity.insert(scene.at(given.translation));
            authored.with_translation(given.translation)
        } else {
            entity.insert((scene, given));
            given
        };
        let twin = under(&pair.twin, pair.make_twin(expected));
        self.add_request(entity.id(), twin, pair.is_3d);
    }

    fn clone_scene(&mut self, target: usize, entity: Entity, world: &mut World) {
        let pair @ Pair { unsynced, twin, .. } = &self.pairs[target];
        // A clone gets what the entity knows, and `top_level` is no component.
        if pair.kind == Kind::Scene
            && !(unsynced.script_edit || unsynced.relationship || twin.get("top_level").to())
            && world.get::<GodotScene>(entity).is_some()
        {
            let mut copy = pair.make_twin(Transform::IDENTITY);
            copy.set("transform", &twin.get("transform"));
            let copy = under(&twin.get_parent().unwrap(), copy);
            let clone = world.entity_mut(entity).clone_and_spawn();
            self.add_request(clone, copy, pair.is_3d);
        }
    }

    fn add_request(&mut self, entity: Entity, twin: Gd<Node>, is_3d: bool) {
        self.pairs.push(Pair {
            real: Original::Requested(entity),
            twin,
            kind: Kind::Scene,
            is_3d,
            mode: TransformSync::TwoWay,
            lead: Vec3::ZERO,
            unsynced: Unsynced::default(),
        });
    }
}

impl Pair {
    fn resolve(&self, action: Action) -> Action {
        match action {
            Action::Return => Action::Reparent {
                parent: self.is_3d.into(),
                keeps_place: false,
            },
            _ => action,
        }
    }

    fn edit_entity(&mut self, action: Action, mut entity: EntityWorldMut) {
        let (mut twin, is_written) = (self.twin.clone(), self.mode != TransformSync::FromGodot);
        match action {
            Action::Insert { pose, teleports } => {
                let transform = self.transform(pose);
                match teleports {
                    true => entity.insert((transform, Teleport)),
                    false => entity.insert(transform),
                };
                if is_written {
                    self.place(&mut twin, transform);
                    self.lead = Vec3::ZERO;
                }
                let unsynced = &mut self.unsynced;
                (unsynced.script_edit, unsynced.reparent) = (false, false);
            }
            // An edit starts from what `Transform` shows, and the twin's from what the node has.
            Action::Edit(_) if self.unsynced.script_edit || self.unsynced.reparent => {}
            // Physics takes a body's scale away.
            Action::Edit(Edit::Grow(_) | Edit::Mirror) if self.is_pinned() => {}
            Action::Edit(edit) => {
                let mut transform = entity.get_mut::<Transform>().unwrap();
                match edit {
                    Edit::Nudge(by) => transform.translation += self.flatten(by),
                    Edit::SetX(x) => transform.translation.x = x.into(),
                    Edit::Turn(by) => transform.rotate(self.turn(by)),
                    Edit::Grow(by) => transform.scale *= self.uniform(by),
                    Edit::Mirror => transform.scale.x *= -1.0,
                }
                if is_written {
                    self.edit(&mut twin, edit);
                }
                self.unsynced.bevy_edit = true;
            }
            _ => {}
        }
    }

    fn slide(&mut self, entity: Entity, velocity: [i8; 3], delta: f32, world: &mut World) {
        let (velocity, is_3d) = (self.flatten(velocity) * 10.0, self.is_3d);
        let slide = move |bodies: CharacterBodies| match is_3d {
            true => _ = bodies.slide(entity, velocity).unwrap(),
            false => _ = bodies.slide(entity, velocity.truncate()).unwrap(),
        };
        world.run_system_once(slide).unwrap();
        let end = Vec3::from(global_in_godot(&self.twin).translation) + velocity * delta;
        self.twin.clone().set("global_position", &self.vector(end));
        (self.unsynced.bevy_edit, self.unsynced.reparent) = (false, false);
    }

    fn edit(&self, node: &mut Gd<Node>, edit: Edit) {
        let now = node.clone();
        match edit {
            Edit::Nudge(by) => self.nudge(node, self.flatten(by)),
            Edit::SetX(x) => node.set_indexed("position:x", &f32::from(x).to_variant()),
            Edit::Turn(by) if self.is_3d => {
                let (axis, angle) = self.turn(by).to_axis_angle();
                node.call("rotate", vslice![axis.normalize().into_godot(), angle]);
            }
            Edit::Turn(by) => node.set(
                "rotation",
                &(now.get("rotation").to::<f32>() + angle(by)).to_variant(),
            ),
            Edit::Grow(by) => node.set("scale", &self.vector(vec3_of(&now, "scale") * by)),
            Edit::Mirror => node.set(
                "scale",
                &self.vector(vec3_of(&now, "scale") * Vec3::new(-1.0, 1.0, 1.0)),
            ),
        }
    }

    pub fn nudge(&self, node: &mut Gd<Node>, by: Vec3) {
        let now = node.clone();
        node.set("position", &self.vector(vec3_of(&now, "position") + by));
    }

    pub fn place(&self, node: &mut Gd<Node>, transform: Transform) {
        if self.is_3d {
            return node.set("transform", &transform.to_godot_3d().to_variant());
        }
        node.set("position", &self.vector(transform.translation));
        node.set(
            "rotation",
            &transform.rotation.to_euler(EulerRot::ZYX).0.to_variant(),
        );
        node.set("scale", &self.vector(transform.scale));
    }

    fn make_twin(&self, transform: Transform) -> Gd<Node> {
        let mut node = match self.is_3d {
            true => Node3D::new_alloc().upcast(),
            false => Node2D::new_alloc().upcast(),
        };
        self.place(&mut node, transform);
        node
    }

    pub fn transform(&self, pose: Pose) -> Transform {
        Transform {
            translation: self.flatten(pose.position),
            rotation: self.turn(pose.turn),
            scale: self.uniform(if self.is_pinned() { 1.0 } else { pose.scale }),
        }
    }

    pub fn vector(&self, vector: Vec3) -> Variant {
        match self.is_3d {
            true => vector.into_godot().to_variant(),
            false => vector.truncate().into_godot().to_variant(),
        }
    }

    fn flatten(&self, [x, y, z]: [i8; 3]) -> Vec3 {
        Vec3::new(x.into(), y.into(), if self.is_3d { z.into() } else { 0.0 })
    }

    fn uniform(&self, scale: f32) -> Vec3 {
        Vec3::new(scale, scale, if self.is_3d { scale } else { 1.0 })
    }

    fn turn(&self, by: i8) -> Quat {
        let axis = match self.is_3d {
            true => Vec3::new(f32::from(by % 3), 1.0, f32::from(by % 2)).normalize(),
            false => Vec3::Z,
        };
        Quat::from_axis_angle(axis, angle(by))
    }
}

fn angle(turn: i8) -> f32 {
    f32::from(turn) * 0.3
}
