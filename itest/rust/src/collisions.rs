mod characters;
mod maps;
mod pairing;
mod rigid;
mod setup;
mod truth;

use godot::classes::{
    Area2D, Area3D, CircleShape2D, CollisionShape2D, CollisionShape3D, RigidBody2D, RigidBody3D,
    SphereShape3D, StaticBody2D, StaticBody3D,
};

use crate::support::*;

const FAR: Vector2 = Vector2::new(5000.0, 0.0);

fn touching(test: &TestContext, node: &Gd<impl Inherits<Node>>) -> Vec<Entity> {
    let entity = test.entity(node).unwrap();
    test.world(|world| world.resource::<Collisions>().touching(entity).collect())
}

/// Notes `+a b` when the node `a` starts to touch `b`, and `-a b` when that ends.
fn start(test: &TestContext, builder: impl FnOnce(&mut App)) -> Trace<String> {
    #[derive(Resource, Default, Deref, DerefMut)]
    struct Pairs(Vec<((Entity, Option<GodotNodeHandle>), Option<Entity>, String)>);

    let trace = Trace::new();
    let (starts, ends) = (trace.clone(), trace.clone());
    let started = move |it: On<CollisionStarted>, names: Query<&Name>, mut pairs: ResMut<Pairs>| {
        let other = it.other.map_or("nobody", |other| names.get(other).unwrap());
        let pair = format!("{} {other}", names.get(it.entity).unwrap());
        starts.push(format!("+{pair}"));
        pairs.push(((it.entity, it.other_node), it.other, pair));
    };
    let ended = move |it: On<CollisionEnded>, mut pairs: ResMut<Pairs>| {
        let start = pairs
            .iter()
            .position(|(pair, ..)| *pair == (it.entity, it.other_node));
        let (_, other, pair) = pairs.remove(start.expect("an end needs a start"));
        assert_eq!(it.other, other);
        ends.push(format!("-{pair}"));
    };
    test.start(|app| {
        app.add_plugins(GodotDefaultPlugins)
            .init_resource::<Pairs>();
        builder(app.add_observer(started).add_observer(ended));
    });
    trace
}

/// A disc of radius 10.
fn disc<T: Inherits<Node> + Inherits<Node2D> + godot::obj::NewAlloc>(name: &str, x: real) -> Gd<T> {
    let mut node = named(T::new_alloc(), name);
    under(&node, CollisionShape2D::new_alloc()).set_shape(&CircleShape2D::new_gd());
    node.upcast_mut::<Node2D>()
        .set_position(Vector2::new(x, 0.0));
    node
}

/// A ball of radius 0.5.
fn ball<T: Inherits<Node> + Inherits<Node3D> + godot::obj::NewAlloc>(name: &str, y: real) -> Gd<T> {
    let mut node = named(T::new_alloc(), name);
    under(&node, CollisionShape3D::new_alloc()).set_shape(&SphereShape3D::new_gd());
    node.upcast_mut::<Node3D>()
        .set_position(Vector3::new(0.0, y, 0.0));
    node
}

/// Adds `node` with an entity that detects collisions from the start.
fn detector<T: Inherits<Node>>(test: &TestContext, node: Gd<T>) -> Gd<T> {
    test.world(|world| {
        world
            .spawn((GodotNodeHandle::new(&node), DetectCollisions))
            .id()
    });
    test.add(node)
}

/// Godot takes two steps to notice and report.
async fn settled(test: &TestContext, trace: &Trace<String>) -> Vec<String> {
    test.frames(4).await;
    trace.take()
}

#[godot_test]
async fn physics_runs_as_it_was_asked_to(test: TestContext) {
    test.physics_frame().await;
    crate::engines::assert_settings_apply(&test);
}
