//! Baked scenes.

mod baking;
mod drawing;
mod neighbors;
mod parents;
mod pictures;
mod switching;
mod touching;

use godot::classes::{
    Area2D, Area3D, BoxMesh, CircleShape2D, CollisionShape2D, CollisionShape3D, GradientTexture2D,
    MeshInstance3D, MultiMesh, SphereShape3D, Sprite2D,
};

use crate::support::*;

type Scene = GodotResourceHandle<PackedScene>;

fn start(test: &TestContext, builder: impl FnOnce(&mut App)) {
    test.start(|app| builder(app.add_plugins(GodotDefaultPlugins)));
}

fn sprite() -> Gd<Sprite2D> {
    let mut sprite = named(Sprite2D::new_alloc(), "Sprite");
    sprite.set_texture(&GradientTexture2D::new_gd());
    sprite
}

fn mesh() -> Gd<MeshInstance3D> {
    let mut mesh = MeshInstance3D::new_alloc();
    mesh.set_mesh(&BoxMesh::new_gd());
    mesh
}

/// An area of radius 10 with a sprite.
fn disc(layer: u32, mask: u32) -> Gd<Area2D> {
    let mut area = Area2D::new_alloc();
    area.set_collision_layer(layer);
    area.set_collision_mask(mask);
    under(&area, CollisionShape2D::new_alloc()).set_shape(&CircleShape2D::new_gd());
    under(&area, sprite());
    area
}

/// An area of radius 0.5 with a mesh.
fn ball(layer: u32, mask: u32) -> Gd<Area3D> {
    let mut area = Area3D::new_alloc();
    area.set_collision_layer(layer);
    area.set_collision_mask(mask);
    under(&area, CollisionShape3D::new_alloc()).set_shape(&SphereShape3D::new_gd());
    under(&area, mesh());
    area
}

/// Makes a scene of `root` and all its descendants, and frees them.
fn scene(root: Gd<impl Inherits<Node>>) -> Scene {
    let root = root.upcast::<Node>();
    let descendants = root.find_children_ex("*").owned(false).done();
    (descendants.iter_shared()).for_each(|mut it| it.set_owner(&root));
    pack(root).into()
}

fn baked(scene: &Scene, x: f32) -> BakedScene {
    BakedScene::from_handle(scene.clone()).at(Vec2::new(x, 0.0))
}

fn spawn(test: &TestContext, bundle: impl Bundle) -> Entity {
    test.world(|world| world.spawn(bundle).id())
}

fn give(test: &TestContext, entity: Entity, bundle: impl Bundle) {
    test.world(|world| _ = world.entity_mut(entity).insert(bundle));
}

fn get<C: Component + Clone>(test: &TestContext, entity: Entity) -> Option<C> {
    test.world(|world| world.get(entity).cloned())
}

fn move_to(test: &TestContext, entity: Entity, position: Vec3) {
    test.world(|world| world.get_mut::<Transform>(entity).unwrap().translation = position);
}

/// What Godot has been given for one sprite or mesh.
struct Instance {
    position: Vec3,
    numbers: Vec<f32>,
}

/// All that nodes and batches show, in the order of the tree.
fn instances(test: &TestContext) -> Vec<Instance> {
    let mut found = Vec::new();
    let root = test.tree().get_root().unwrap();
    for mut node in root.find_children_ex("*").owned(false).done().iter_shared() {
        if !node.has_method("is_visible_in_tree")
            || !node.call("is_visible_in_tree", &[]).booleanize()
        {
            continue;
        }
        let global = crate::transforms::global_in_godot(&node);
        if node.is_class("Sprite2D") || node.is_class("MeshInstance3D") {
            let (position, numbers) = (global.translation.into(), Vec::new());
            found.push(Instance { position, numbers });
        } else if let Ok(batch) = node.get("multimesh").try_to::<Gd<MultiMesh>>() {
            let (buffer, is_3d) = (batch.get_buffer(), node.is_class("Node3D"));
            let all = buffer
                .as_slice()
                .chunks(buffer.len() / batch.get_instance_count() as usize);
            let shown = all.take(batch.get_visible_instance_count() as usize);
            found.extend(shown.filter(|it| it[..2] != [0.0; 2]).map(|it| Instance {
                position: global.transform_point3(Vec3::new(
                    it[3],
                    it[7],
                    if is_3d { it[11] } else { 0.0 },
                )),
                numbers: it.to_vec(),
            }));
        }
    }
    found
}

/// The x of each of the [`instances`].
fn drawn(test: &TestContext) -> Vec<f32> {
    let rounded = |it: &Instance| (it.position.x * 100.0).round() / 100.0;
    instances(test).iter().map(rounded).collect()
}

/// Notes `+` or `-` with the two entities of each start and end.
fn listen(app: &mut App) -> Trace<(char, Entity, Option<Entity>)> {
    let trace = Trace::new();
    let (starts, ends) = (trace.clone(), trace.clone());
    app.add_observer(move |it: On<CollisionStarted>| starts.push(('+', it.entity, it.other)))
        .add_observer(move |it: On<CollisionEnded>| ends.push(('-', it.entity, it.other)));
    trace
}

fn start_listening(test: &TestContext) -> Trace<(char, Entity, Option<Entity>)> {
    let mut trace = Trace::new();
    start(test, |app| trace = listen(app));
    trace
}
