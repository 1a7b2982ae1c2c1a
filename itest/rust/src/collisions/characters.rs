use bevy::ecs::system::RunSystemOnce;
use godot::classes::{CharacterBody2D, CharacterBody3D};
use godot_bevy::collisions::{Motion, Velocity};

use super::*;

/// Slides the only `V::Body` in each of 30 steps, and returns the first and the last motion.
async fn fall<V: Velocity + Send + Sync + 'static>(
    test: &TestContext,
    velocity: V,
) -> [Motion<V>; 2] {
    let motions = Trace::new();
    let noted = motions.clone();
    start(test, |app| {
        app.add_systems(
            FixedUpdate,
            move |body: Single<Entity, IsA<V::Body>>, bodies: CharacterBodies| {
                noted.push(bodies.slide(*body, velocity).unwrap());
            },
        );
    });
    test.frames(30).await;
    let mut motions = motions.take();
    [motions.remove(0), motions.pop().unwrap()]
}

#[godot_test]
async fn a_2d_character_lands_and_tells_on_what(test: TestContext) {
    let body = test.add(disc::<CharacterBody2D>("body", 0.0));
    let mut rock = test.add(disc::<StaticBody2D>("rock", 0.0));
    rock.set_position(Vector2::new(0.0, 50.0));
    let [first, last] = fall(&test, Vec2::new(0.0, 120.0)).await;
    assert!(!first.is_on_floor && first.contacts.is_empty() && first.velocity.y == 120.0);
    assert!(last.is_on_floor && last.velocity == Vec2::ZERO);
    assert!(last.floor_normal.distance(Vec2::NEG_Y) < 0.01);
    assert_eq!(last.contacts[0].other, test.entity(&rock));
    assert!(last.contacts[0].position.distance(Vec2::new(0.0, 40.0)) < 0.1);
    let transform: Transform = test.component(&body).unwrap();
    assert!(
        (transform.translation.y - 30.0).abs() < 0.2,
        "{transform:?}"
    );
}

#[godot_test]
async fn a_3d_character_lands_and_tells_on_what(test: TestContext) {
    test.add(ball::<CharacterBody3D>("body", 2.0));
    let rock = test.add(ball::<StaticBody3D>("rock", 0.0));
    let [first, last] = fall(&test, Vec3::new(0.0, -6.0, 0.0)).await;
    assert!(!first.is_on_floor && last.is_on_floor);
    assert_eq!(
        last.contacts[0].other_node,
        Some(GodotNodeHandle::new(&rock))
    );
    assert!(last.contacts[0].normal.distance(Vec3::Y) < 0.01);
}

#[godot_test]
async fn a_slide_that_cannot_be_says_why_and_moves_nothing(test: TestContext) {
    start(&test, |_| {});
    let body = test.add(disc::<CharacterBody2D>("body", 0.0));
    test.frame().await;
    let entity = test.entity(&body).unwrap();
    let refusals = move |bodies: CharacterBodies| {
        let no_node = bodies.slide(Entity::PLACEHOLDER, Vec2::X).unwrap_err();
        let wrong_class = bodies.slide(entity, Vec3::X).unwrap_err();
        [
            no_node,
            wrong_class,
            bodies.slide(entity, Vec2::NAN).unwrap_err(),
        ]
        .map(|it| it.to_string())
    };
    let refusals = test.world(|world| world.run_system_once(refusals)).unwrap();
    for (refusal, reason) in
        refusals
            .iter()
            .zip(["has no node", "not a CharacterBody3D", "not finite"])
    {
        assert!(refusal.contains(reason), "{refusal}");
    }
    detach(&body);
    let slide = move |bodies: CharacterBodies| bodies.slide(entity, Vec2::X * 100.0).is_ok();
    assert!(test.world(|world| world.run_system_once(slide)).unwrap());
    assert_eq!(body.get_position(), Vector2::ZERO);
    body.free();
}
