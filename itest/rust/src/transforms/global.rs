//! `GlobalTransform`, wherever it is read.

use bevy::state::app::StatesPlugin;
use godot::classes::{Camera3D, CanvasLayer, Control};

use super::*;

#[derive(Component)]
struct Marked;

#[track_caller]
fn assert_as_in_godot(test: &TestContext, node: &Gd<impl Inherits<Node>>) {
    let found: GlobalTransform = test.component(node).unwrap();
    let expected = global_in_godot(&node.clone().upcast());
    assert!(
        found.affine().abs_diff_eq(expected, 1e-3),
        "{found:?} is not {expected:?}"
    );
}

#[godot_test]
async fn it_is_right_for_an_entity_that_a_query_has_only_just_matched(test: TestContext) {
    let seen = Trace::new();
    start(&test, |app| {
        let seen = seen.clone();
        let mark = |it: Single<Entity, With<Transform>>, mut commands: Commands| {
            commands.entity(*it).insert(Marked);
        };
        let look = move |it: Single<&GlobalTransform, With<Marked>>| seen.push(it.translation().x);
        app.add_systems(Update, (mark, look).chain());
    });
    test.add(at(300.0));
    test.frame().await;
    assert_eq!(seen.take(), [300.0]);
}

#[godot_test]
async fn it_is_right_in_the_observers_of_an_entity_that_is_being_made(test: TestContext) {
    let seen = Trace::new();
    start(&test, |app| {
        let seen = seen.clone();
        app.add_observer(
            move |it: On<Add, Transform>, globals: Query<&GlobalTransform>| {
                seen.push(globals.get(it.entity).unwrap().translation().x);
            },
        );
    });
    let mut ship = test.add(at(100.0));
    test.frame().await;
    // The parent has moved since the last frame.
    ship.set_position(Vector2::new(200.0, 0.0));
    under(&ship, at(2.0));
    test.frame().await;
    let parent = test.entity(&ship).unwrap();
    test.world(|world| {
        let scene = || GodotScene::from_path("res://scenes/soldier.tscn");
        let place = |x| Transform::from_xyz(x, 0.0, 0.0);
        world.spawn((place(3.0), ChildOf(parent), children![place(10.0)]));
        world.spawn((place(4.0), scene().with_parent(GodotNodeHandle::new(&ship))));
        world.spawn((scene(), ChildOf(parent), place(5.0)));
    });
    assert_eq!(seen.take(), [100.0, 202.0, 203.0, 213.0, 204.0, 205.0]);
}

#[godot_test]
async fn it_is_right_as_a_state_is_entered_for_each_new_level(test: TestContext) {
    #[derive(States, Debug, Default, Clone, PartialEq, Eq, Hash)]
    enum Phase {
        #[default]
        Loading,
        Playing,
    }
    let seen = Trace::new();
    start(&test, |app| {
        let seen = seen.clone();
        let look = move |all: Query<(&Name, &GlobalTransform)>,
                         mut next: ResMut<NextState<Phase>>| {
            let markers = all.iter().filter(|it| it.0.as_str() == "Start");
            markers.for_each(|it| seen.push(it.1.translation().x));
            next.set(Phase::Loading);
        };
        app.add_plugins(StatesPlugin)
            .init_state::<Phase>()
            .add_observer(
                |_: On<CurrentSceneReady>, mut next: ResMut<NextState<Phase>>| {
                    next.set(Phase::Playing);
                },
            )
            .add_systems(OnEnter(Phase::Playing), look);
    });
    for x in [100.0, 200.0, 300.0] {
        test.frames(3).await;
        let level = at(x);
        under(&level, named(at(7.0), "Start"));
        test.tree().change_scene_to_packed(&pack(level));
    }
    test.frames(3).await;
    assert_eq!(seen.take(), [107.0, 207.0, 307.0]);
}

#[godot_test]
async fn bevys_transform_plugin_changes_nothing(test: TestContext) {
    for order in 0..3 {
        BevyApp::restart(&test.app()).unwrap();
        let seen = Trace::new();
        test.start(|app| {
            match order {
                0 => app.add_plugins(GodotDefaultPlugins),
                1 => app.add_plugins((TransformPlugin, GodotDefaultPlugins)),
                _ => app.add_plugins((GodotDefaultPlugins, TransformPlugin)),
            };
            let look = || {
                let seen = seen.clone();
                move |it: Single<&GlobalTransform, Without<GodotChildren>>| {
                    seen.push(it.translation().x);
                }
            };
            let sail =
                |mut it: Single<&mut Transform, With<GodotChildren>>| it.translation.x += 10.0;
            let around = (
                sail.before(TransformSystems::Propagate),
                look().after(TransformSystems::Propagate),
            );
            app.add_systems(PostUpdate, around)
                .add_systems(Last, look());
        });
        let ship = test.add(at(100.0));
        under(&ship, at(2.0));
        test.frames(2).await;
        assert_eq!(seen.take(), [112.0, 112.0, 122.0, 122.0], "{order}");
        ship.free();
    }
}

#[godot_test]
async fn it_follows_bevys_transform_in_every_mode(test: TestContext) {
    use TransformSync::*;
    for (mode, expected) in [
        (TwoWay, 12.0),
        (ToGodot, 12.0),
        (Off, 12.0),
        (FromGodot, 52.0),
    ] {
        let mut ship = test.add(at(1.0));
        let sailor = under(&ship, at(2.0));
        test.frame().await;
        test.insert(&ship, mode);
        edit(&test, &ship, |it| it.translation.x = 10.0);
        ship.set_position(Vector2::new(50.0, 0.0));
        test.frame().await;
        assert_eq!(global_x(&test, &sailor), expected, "{mode:?}");
    }
}

#[godot_test]
async fn skew_shear_cameras_and_breaks_in_the_hierarchy_are_as_in_godot(test: TestContext) {
    let mut skewed = test.add(at(100.0));
    skewed.set_skew(0.4);
    skewed.set_scale(Vector2::new(-2.0, 3.0));
    let mut layer = under(&skewed, CanvasLayer::new_alloc());
    layer.set_offset(Vector2::ONE);
    let mut panel = under(&skewed, Control::new_alloc());
    panel.set_pivot_offset(Vector2::new(5.0, 6.0));
    panel.set_rotation(1.0);
    let mut sheared = under(&skewed, Node3D::new_alloc());
    sheared.set_basis(Basis::from_cols(
        Vector3::RIGHT,
        Vector3::ONE,
        Vector3::BACK * 2.0,
    ));
    let mut camera = under(&sheared, Camera3D::new_alloc());
    camera.set_position(Vector3::ONE);
    let leaves = [
        under(&skewed, at(1.0)).upcast::<Node>(),
        under(&layer, at(2.0)).upcast(),
        under(&panel, at(3.0)).upcast(),
        under(&under(&skewed, node("Plain")), at(4.0)).upcast(),
        under(&sheared, at(5.0)).upcast(),
        under(&camera, Node3D::new_alloc()).upcast(),
    ];
    let check = async || {
        test.frame().await;
        leaves.iter().for_each(|it| assert_as_in_godot(&test, it));
    };
    check().await;
    edit(&test, &skewed, |it| it.rotate_z(0.5));
    edit(&test, &sheared, |it| it.translation.y = 3.0);
    check().await;
    skewed.set_skew(-0.2);
    edit(&test, &sheared, |it| it.rotate_x(0.5));
    check().await;
    test.insert(
        &panel,
        Transform::from_xyz(9.0, 9.0, 0.0).with_scale(Vec3::new(2.0, 2.0, 1.0)),
    );
    check().await;
    edit(&test, &panel, |it| it.rotate_z(0.5));
    check().await;
    assert_as_in_godot(&test, &panel);
}

#[godot_test]
async fn top_level_can_be_switched_at_any_time(test: TestContext) {
    let ship = test.add(at(0.0));
    let mut gull = under(&ship, at(1.0));
    test.frame().await;
    gull.set_as_top_level(true);
    test.once(Update, |world| {
        let mut ships = world.query_filtered::<&mut Transform, With<GodotChildren>>();
        ships.single_mut(world).unwrap().translation.x = 100.0;
    });
    test.frame().await;
    assert_eq!(global_x(&test, &gull), 1.0);
    gull.set_as_top_level(false);
    test.frame().await;
    assert_eq!(global_x(&test, &gull), 101.0);
}

#[godot_test]
async fn children_stay_right_when_their_parent_loses_its_entity_or_its_transform(
    test: TestContext,
) {
    let losses: [fn(&mut EntityWorldMut); 2] = [
        |it| _ = it.remove::<GodotNodeHandle>(),
        |it| _ = it.remove::<Transform>(),
    ];
    for lose in losses {
        let mut ship = test.add(at(100.0));
        let sailor = under(&ship, at(2.0));
        test.frame().await;
        let entity = test.entity(&ship).unwrap();
        test.edit(&ship, lose);
        ship.set_position(Vector2::new(200.0, 0.0));
        test.frames(2).await;
        assert_eq!(global_x(&test, &sailor), 202.0);
        let back = (
            GodotNodeHandle::new(&ship),
            Transform::from_xyz(300.0, 0.0, 0.0),
        );
        test.world(|world| _ = world.entity_mut(entity).insert(back));
        test.frame().await;
        assert_eq!(
            (global_x(&test, &sailor), sailor.get_global_position().x),
            (302.0, 302.0)
        );
    }
}

#[godot_test]
async fn a_leaving_entity_keeps_its_last_place(test: TestContext) {
    let seen = Trace::new();
    start(&test, |app| {
        let seen = seen.clone();
        app.add_observer(
            move |it: On<Remove, Marked>, globals: Query<&GlobalTransform>| {
                seen.push(globals.get(it.entity).unwrap().translation().x);
            },
        );
    });
    let ship = test.add(at(100.0));
    let sailors = [1.0, 2.0].map(|x| under(&ship, at(x)));
    test.frame().await;
    sailors.iter().for_each(|it| test.insert(it, Marked));
    edit(&test, &sailors[0], |it| it.translation.x = 5.0);
    detach(&sailors[0]);
    test.frame().await;
    edit(&test, &sailors[1], |it| it.translation.x = 6.0);
    let ship = test.entity(&ship).unwrap();
    test.once(Update, move |world| _ = world.despawn(ship));
    test.frames(2).await;
    assert_eq!(seen.take(), [105.0, 106.0]);
    sailors[0].clone().free();
}

#[godot_test]
async fn the_global_transform_component_follows_a_control_above_and_changes_only_when_it_moves(
    test: TestContext,
) {
    #[derive(Component)]
    struct Watched;
    let mut panel = test.add(Control::new_alloc());
    let arm = under(&panel, Node2D::new_alloc());
    let hand = under(&arm, Node2D::new_alloc());
    panel.set_position(Vector2::new(100.0, 0.0));
    let seen = Trace::new();
    start(&test, |app| {
        let look = || {
            let seen = seen.clone();
            move |hand: Single<Ref<GlobalTransform>, With<Watched>>, mut runs: Local<u32>| {
                *runs += 1;
                seen.push((hand.translation().x, hand.is_changed() && *runs > 1));
            }
        };
        app.add_node_initializer(|node: Gd<Node2D>, entity| {
            if node.get_child_count() == 0 {
                entity.insert(Watched);
            }
        })
        .add_systems(Startup, look())
        .add_systems(FixedUpdate, look())
        .add_systems(Update, look());
    });
    test.frames(2).await;
    assert_eq!(seen.take(), [(100.0, false); 5]);
    edit(&test, &arm, |it| it.translation.x = 10.0);
    test.frame().await;
    panel.set_position(Vector2::ZERO);
    test.frame_with_steps(0).await;
    assert_eq!(seen.take(), [(110.0, true), (110.0, true), (10.0, true)]);
    assert_eq!(hand.get_global_position().x, 10.0);
    assert_eq!(global_x(&test, &arm), 10.0);
}
