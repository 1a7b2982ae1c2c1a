//! What a root has before it is ready, and what patches change.

use godot::classes::Label;

use super::*;
use crate::grammar::{Monster, Pace, Stats};

fn pose(node: &Gd<Node2D>) -> (f32, f32, f32) {
    let rotation = (node.get_rotation() * 1e4).round() / 1e4;
    (node.get_position().x, rotation, node.get_scale().x)
}

#[godot_test]
async fn at_keeps_the_authored_rotation_and_scale(test: TestContext) {
    start(&test);
    let entity = spawn(
        &test,
        GodotScene::from_path(OGRE).at(Vec3::new(30.0, 40.0, 9.0)),
    );
    test.frame().await;
    let root = root_of(&test, entity);
    assert_eq!(pose(&root), (30.0, 0.5, 2.0));
    assert_eq!(
        root.get("position_in_ready"),
        Vector2::new(30.0, 40.0).to_variant()
    );
    assert_eq!(
        test.component::<Transform>(&root).unwrap().translation.z,
        9.0
    );
}

#[godot_test]
async fn copies_and_clones_are_like_their_original(test: TestContext) {
    start(&test);
    let cave = test.add(at(1000.0));
    let scene = GodotScene::from_path(OGRE)
        .at(Vec2::X)
        .patch(|it: &mut Pace| it.0 *= 2.0);
    let mut entity = spawn(&test, scene);
    test.frame().await;
    root_of(&test, entity).reparent(&cave);
    for generation in 0..4 {
        test.frames(2).await;
        let root = root_of(&test, entity);
        assert_eq!(pose(&root), (-999.0, 0.5, 2.0), "{generation}");
        assert_eq!(root.get_parent(), Some(cave.clone().upcast()));
        entity = match generation {
            0 | 1 => {
                assert_eq!(test.component(&root), Some(Pace(10.0)));
                test.world(|world| world.entity_mut(entity).clone_and_spawn())
            }
            _ => {
                let scene = GodotScene::from_path(OGRE).with_parent(GodotNodeHandle::new(&cave));
                spawn(&test, (scene, test.component::<Transform>(&root).unwrap()))
            }
        };
    }
}

#[godot_test]
async fn patches_change_one_field_of_what_mappings_and_carriers_gave_before_ready(
    test: TestContext,
) {
    start(&test);
    let seen = Trace::new();
    let scene = GodotScene::from_path(OGRE)
        .setup(|root: &mut Gd<Node2D>| root.set("mana", &7.to_variant()))
        .patch(|it: &mut Stats| it.health += 1)
        .patch(|it: &mut Armor| it.0 *= 10)
        .patch(|it: &mut Transform| it.translation.x += 1.0);
    let note = seen.clone();
    let look = move |it: On<SceneReady>, all: Query<(&Stats, &Armor, &GlobalTransform)>| {
        let (stats, armor, place) = all.get(it.entity).unwrap();
        note.push((stats.health, stats.mana, armor.0, place.translation().x));
    };
    let entity = test.world(|world| world.spawn(scene).observe(look).id());
    test.frame().await;
    assert_eq!(seen.take(), [(61, 7, 40, 6.0)]);
    assert_eq!(root_of(&test, entity).get("health"), 61.to_variant());
}

#[godot_test]
async fn place_name_and_live_fields_are_on_the_node_before_it_enters_the_tree(test: TestContext) {
    start(&test);
    let script = test.compile_script(
        "
        extends Goblin
        var seen := []
        func _enter_tree(): seen += [name, position.x, health]
        func _ready():
            seen += [health]
            sight = 1.5
            position.y = 8
        ",
    );
    let authored: Gd<Node2D> = script.clone().instantiate(&[]).to();
    authored.clone().set("health", &60.to_variant());
    let scene = GodotScene::from_handle(pack(authored).into()).at(Vec2::new(3.0, 0.0));
    let stats = Stats {
        health: 25,
        ..default()
    };
    let entity = spawn(&test, (scene, stats, Monster::default(), Name::new("Boss")));
    test.frames(2).await;
    let root = root_of(&test, entity);
    assert_eq!(root.get("seen").to_string(), r#"[&"Boss", 3.0, 25, 25]"#);
    // What `_ready` sets is an ordinary edit.
    assert_eq!(root.get("sight"), 1.5.to_variant());
    assert!(format!("{:?}", test.component::<Monster>(&root)).contains("sight: 1.5"));
    assert_eq!(
        test.component::<Transform>(&root).unwrap().translation.y,
        8.0
    );
}

#[godot_test]
async fn a_control_is_placed_and_then_follows_its_transform(test: TestContext) {
    start(&test);
    let scene = GodotScene::from_handle(pack(Label::new_alloc()).into());
    let entity = spawn(&test, (scene, Transform::from_xyz(30.0, 40.0, 0.0)));
    test.frame().await;
    let label = test.root().get_child(0).unwrap().cast::<Label>();
    assert_eq!(label.get_position(), Vector2::new(30.0, 40.0));
    test.world(|world| world.get_mut::<Transform>(entity).unwrap().translation.y -= 1.0);
    test.frame().await;
    assert_eq!(label.get_position(), Vector2::new(30.0, 39.0));
}

#[godot_test]
async fn a_patch_that_cannot_apply_is_reported_and_the_rest_goes_on(test: TestContext) {
    let (ready, _) = start(&test);
    let scene = GodotScene::from_path(OGRE)
        .setup(|_: &mut Gd<Node3D>| {})
        .patch(|_: &mut Teleport| {})
        .patch(|_: &mut Pace| panic!("on purpose"))
        .patch(|it: &mut Armor| it.0 = 9);
    let entity = spawn(&test, scene);
    spawn(
        &test,
        GodotScene::from_handle(pack(node("Plain")).into()).at(Vec2::X),
    );
    test.frame().await;
    test.expect_log(&["ERROR", OGRE, "takes a Node3D, but its root is a Goblin"]);
    test.expect_log(&[
        "ERROR",
        OGRE,
        "no `godot_bevy_transform::Teleport` to patch",
    ]);
    test.expect_log(&["ERROR: a patch of", "Pace", "on purpose"]);
    test.take_logs(&["[panic", "on purpose"]);
    test.expect_log(&["WARNING", "cannot be placed, because its root is a Node;"]);
    assert_eq!(ready.take().len(), 2);
    assert_eq!(test.component(&root_of(&test, entity)), Some(Armor(9)));
}

#[godot_test]
async fn a_scene_tells_its_source_and_can_be_copied_by_reflection(test: TestContext) {
    start(&test);
    let scene = GodotScene::from_path(OGRE);
    assert_eq!(scene.source().path().as_deref(), Some(OGRE));
    let entity = test.world(|world| {
        let registry = world.resource::<AppTypeRegistry>().clone();
        let (registry, mut entity) = (registry.read(), world.spawn_empty());
        let parts: [&dyn Reflect; 5] = [
            &scene,
            &TransformSync::ToGodot,
            &Teleport,
            &ProtectedNodeEntity,
            &DetectCollisions,
        ];
        for part in parts {
            let component = registry.get_type_data::<ReflectComponent>(part.as_any().type_id());
            component
                .unwrap()
                .insert(&mut entity, &*part.to_dynamic(), &registry);
        }
        entity.remove::<DetectCollisions>().id()
    });
    test.frame().await;
    assert_eq!(root_of(&test, entity).get_name(), "Ogre");
}

#[godot_test]
async fn a_transform_that_the_entity_came_with_is_patched_at_once_and_only_once(test: TestContext) {
    #[derive(Component)]
    #[require(Transform)]
    struct Brute;
    start(&test);
    let scene = GodotScene::from_path(OGRE).patch(|it: &mut Transform| it.translation.x += 50.0);
    let entity = spawn(&test, (Brute, scene));
    let x = || test.world(|it| it.get::<GlobalTransform>(entity).unwrap().translation().x);
    assert_eq!(x(), 50.0);
    test.frame().await;
    assert_eq!((x(), root_of(&test, entity).get_position().x), (50.0, 50.0));
}
