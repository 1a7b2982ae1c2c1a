//! avian2d on mirrored nodes: `cargo xtask release-check avian`.

use avian2d::prelude::*;
use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;
use godot_bevy_testkit::{TestContext, godot_test};

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins((
        GodotDefaultPlugins,
        MirrorChildOfPlugin,
        PhysicsPlugins::default(),
    ))
    .insert_resource(Gravity(Vec2::new(0.0, 1000.0)));
}

fn add(parent: &Gd<impl Inherits<Node>>, x: f32, y: f32) -> Gd<Node2D> {
    let mut node = Node2D::new_alloc();
    node.set_position(Vector2::new(x, y));
    parent.clone().upcast::<Node>().add_child(&node);
    node
}

fn insert(test: &TestContext, node: &Gd<Node2D>, bundle: impl Bundle) {
    let entity = test.entity(node).unwrap();
    test.world(|world| _ = world.entity_mut(entity).insert(bundle));
}

#[godot_test]
async fn a_floor_under_a_placed_node_stays_and_stops_a_body_by_its_childs_collider(
    test: TestContext,
) {
    let level = add(&test.root(), 0.0, 100.0);
    let (floor, ball) = (add(&level, 0.0, 0.0), add(&level, 0.0, -80.0));
    let shape = add(&ball, 0.0, 20.0);
    test.frame().await;
    insert(
        &test,
        &floor,
        (RigidBody::Static, Collider::rectangle(400.0, 20.0)),
    );
    insert(
        &test,
        &ball,
        (RigidBody::Dynamic, LockedAxes::ROTATION_LOCKED),
    );
    insert(&test, &shape, Collider::circle(5.0));
    test.frames(120).await;
    assert_eq!(floor.get_global_position(), Vector2::new(0.0, 100.0));
    let body = test.component::<ColliderOf>(&shape).map(|it| it.body);
    assert_eq!(body, test.entity(&ball));
    let rest = shape.get_global_position().y;
    assert!((rest - 85.0).abs() < 0.5, "{rest}");
}

#[godot_test]
async fn a_script_can_place_an_interpolated_body_at_any_time_and_rate(test: TestContext) {
    let mut x = 0.0;
    for speed in [0.0, 60.0] {
        let mut ball = add(&test.root(), 0.0, 0.0);
        test.frame().await;
        let motion = (LinearVelocity(Vec2::X * speed), GravityScale(0.0));
        let body = (
            RigidBody::Dynamic,
            Collider::circle(5.0),
            TransformInterpolation,
        );
        insert(&test, &ball, (body, motion));
        for (steps, is_in_step) in [(1, false), (0, false), (3, false), (1, true), (3, true)] {
            test.frames(3).await;
            x += 1000.0;
            let place = "
                extends Node
                var ball
                var x
                func _physics_process(_delta):
                    ball.position.x = x
                    queue_free()
            ";
            if is_in_step {
                let mut script = test.add_script(place);
                script.set("ball", &ball.to_variant());
                script.set("x", &x.to_variant());
            } else {
                ball.set_position(Vector2::new(x, 0.0));
            }
            test.frame_with_steps(steps).await;
            test.frames(2).await;
            let position = test.component::<Position>(&ball).unwrap();
            for found in [ball.get_position().x, position.x] {
                assert!(
                    (found - x).abs() < 8.0,
                    "{speed} {steps} {is_in_step}: {found} is not {x}"
                );
            }
        }
    }
}
