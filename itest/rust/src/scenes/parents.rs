//! Where a scene goes, and under which name.

use bevy::state::app::StatesPlugin;
use godot::classes::MultiplayerSpawner;
use godot_bevy::scene::SceneError;

use super::*;

const SOLDIER: &str = "res://scenes/soldier.tscn";

fn soldier(x: f32) -> impl Bundle {
    (
        GodotScene::from_path(SOLDIER),
        Transform::from_xyz(x, 0.0, 0.0),
    )
}

#[godot_test]
async fn child_of_chooses_the_parent_even_one_that_is_spawned_later_in_the_frame(
    test: TestContext,
) {
    start(&test);
    let post = test.add(at(1000.0));
    test.frame().await;
    let [grandchild, child, parent] = [1.0, 5.0, 300.0].map(|x| spawn(&test, soldier(x)));
    let (group, member) = (
        spawn(&test, Transform::from_xyz(20.0, 0.0, 0.0)),
        spawn(&test, soldier(2.0)),
    );
    let posted = GodotScene::from_path(SOLDIER).with_parent(GodotNodeHandle::new(&post));
    let posted = spawn(&test, (posted, ChildOf(parent)));
    test.world(|world| {
        for (child, parent) in [
            (grandchild, child),
            (child, parent),
            (group, parent),
            (member, group),
        ] {
            world.entity_mut(parent).add_child(child);
        }
    });
    test.frame().await;
    for (entity, parent, x) in [
        (child, parent, 305.0),
        (grandchild, child, 306.0),
        (member, parent, 322.0),
    ] {
        let root = root_of(&test, entity);
        assert_eq!(root.get_parent(), Some(root_of(&test, parent).upcast()));
        let global: GlobalTransform = test.component(&root).unwrap();
        assert_eq!(
            (root.get_global_position().x, global.translation().x),
            (x, x)
        );
    }
    assert_eq!(root_of(&test, posted).get_global_position().x, 1000.0);
}

#[godot_test]
async fn from_then_on_the_real_parent_counts(test: TestContext) {
    start(&test);
    let (post, parent) = (test.add(at(1000.0)), spawn(&test, soldier(300.0)));
    let [early, late, loyal] = [(); 3].map(|()| spawn(&test, (soldier(5.0), ChildOf(parent))));
    test.frame().await;
    root_of(&test, early).reparent(&post);
    test.frame().await;
    root_of(&test, late).reparent(&post);
    test.world(|world| world.despawn(parent));
    assert!(!test.exists(loyal));
    test.frames(2).await;
    for root in [early, late].map(|it| root_of(&test, it)) {
        assert_eq!(
            test.component::<GlobalTransform>(&root)
                .unwrap()
                .translation()
                .x,
            305.0
        );
    }
    assert_eq!(
        test.component(&root_of(&test, early)),
        test.entity(&post).map(ChildOf)
    );
}

#[godot_test]
async fn a_child_fails_with_its_parent(test: TestContext) {
    let (_, failed) = start(&test);
    let parent = spawn(&test, GodotScene::from_path("res://nowhere.tscn"));
    spawn(&test, (soldier(0.0), ChildOf(parent)));
    test.frame().await;
    let errors: Vec<_> = failed.take().into_iter().map(|it| it.error).collect();
    assert_eq!(errors, [SceneError::NotFound, SceneError::ParentFailed]);
    assert_eq!(test.take_logs(&["cannot be spawned"]).len(), 2);
}

#[godot_test]
async fn an_observer_that_frees_the_parent_or_the_root_gives_a_failure_and_no_leak(
    test: TestContext,
) {
    let (_, failed) = start(&test);
    for error in [SceneError::ParentFreed, SceneError::RootFreed] {
        let cave = GodotNodeHandle::new(test.add(node("Cave")));
        let frees_parent = error == SceneError::ParentFreed;
        let free = move |it: On<Add, GodotNodeHandle>,
                         handles: Query<&GodotNodeHandle>,
                         godot: GodotAccess| {
            let victim = if frees_parent {
                cave
            } else {
                *handles.get(it.entity).unwrap()
            };
            godot.get::<Node>(victim).unwrap().free();
        };
        let scene = GodotScene::from_path(SOLDIER).with_parent(cave);
        let entity = test.world(|world| world.spawn(scene).observe(free).id());
        test.frames(2).await;
        test.expect_log(&["ERROR", &error.to_string()]);
        assert_eq!(failed.take(), [SceneFailed { entity, error }]);
        assert!(test.exists(entity));
    }
}

#[godot_test]
async fn a_scene_spawns_after_a_state_has_despawned_the_current_one(test: TestContext) {
    #[derive(States, Debug, Default, Clone, PartialEq, Eq, Hash)]
    enum Screen {
        #[default]
        Menu,
        Game,
    }
    test.start(|app| {
        app.add_plugins((GodotDefaultPlugins, StatesPlugin))
            .init_state::<Screen>()
            .add_systems(OnEnter(Screen::Game), |mut commands: Commands| {
                _ = commands.spawn(soldier(1.0));
            });
    });
    test.frame().await;
    test.insert(&test.root(), DespawnOnExit(Screen::Menu));
    test.world(|world| world.resource_mut::<NextState<Screen>>().set(Screen::Game));
    test.frames(3).await;
    assert_eq!(test.tree().get_current_scene(), None);
    assert!(test.tree().get_root().unwrap().has_node("Soldier"));
}

#[godot_test]
async fn a_multiplayer_spawner_sends_every_copy_to_the_guest(test: TestContext) {
    start(&test);
    let [host, guest] = ["Host", "Guest"].map(|name| {
        let side = node(name);
        let mut spawner = under(&side, named(MultiplayerSpawner::new_alloc(), "Spawner"));
        spawner.add_spawnable_scene(SOLDIER);
        spawner.set_spawn_path("..");
        side
    });
    let network = test.add_script(
        "
        extends Node
        func join(host, guest):
            var peers = [ENetMultiplayerPeer.new(), ENetMultiplayerPeer.new()]
            peers[0].set_bind_ip('127.0.0.1')
            peers[0].create_server(0)
            peers[1].create_client('127.0.0.1', peers[0].host.get_local_port())
            for side in [host, guest]:
                var api = SceneMultiplayer.new()
                api.multiplayer_peer = peers.pop_front()
                get_tree().set_multiplayer(api, NodePath('%s/%s' % [get_path(), side.name]))
                add_child(side)
        func leave():
            for side in get_children():
                var path = side.get_path()
                side.free()
                get_tree().set_multiplayer(null, path)
        ",
    );
    network.clone().call("join", vslice![host, guest]);
    let scene = GodotScene::from_path(SOLDIER).with_parent(GodotNodeHandle::new(&host));
    (0..3).for_each(|_| _ = spawn(&test, scene.clone()));
    while guest.get_child_count() < 4 {
        test.frame().await;
    }
    let names = guest
        .get_children()
        .iter_shared()
        .map(|it| it.get_name().to_string())
        .collect::<Vec<_>>();
    assert_eq!(names, ["Spawner", "Soldier", "Soldier2", "Soldier3"]);
    network.clone().call("leave", &[]);
}

#[godot_test]
async fn a_clone_can_be_given_another_parent(test: TestContext) {
    start(&test);
    let [home, away] = [100.0, 200.0].map(|x| spawn(&test, soldier(x)));
    let original = spawn(&test, (soldier(5.0), ChildOf(home)));
    test.frame().await;
    let [stays, leaves] =
        [(); 2].map(|()| test.world(|it| it.entity_mut(original).clone_and_spawn()));
    test.world(|world| _ = world.entity_mut(leaves).insert(ChildOf(away)));
    test.frame().await;
    let places = [stays, leaves].map(|it| root_of(&test, it).get_global_position().x);
    assert_eq!(places, [105.0, 205.0]);
}

#[godot_test]
async fn the_children_of_a_waiting_scene_know_where_it_will_stand(test: TestContext) {
    start(&test);
    let mut authored = at(7.0);
    authored.set_scale(Vector2::splat(2.0));
    let (packed, setups) = (GodotResourceHandle::new(pack(authored)), Trace::new());
    let scene = || {
        let note = setups.note(());
        GodotScene::from_handle(packed.clone()).setup(move |_: &mut Gd<Node2D>| note())
    };
    let child = Transform::from_xyz(5.0, 0.0, 0.0);
    let parents = [
        spawn(&test, (scene(), children![child])),
        spawn(
            &test,
            (scene().at(Vector2::new(100.0, 0.0)), children![child]),
        ),
        spawn(&test, children![child]),
    ];
    let placed = scene().at(Vector3::new(200.0, 0.0, 0.0));
    test.world(|world| _ = world.entity_mut(parents[2]).insert(placed));
    // The test kit finds this one's node if it leaks.
    let dropped = spawn(&test, (scene(), children![child]));
    test.world(|world| world.despawn(dropped));
    for _ in 0..2 {
        let places = test.world(|world| {
            parents.map(|parent| {
                let child = world.get::<Children>(parent).unwrap()[0];
                world.get::<GlobalTransform>(child).unwrap().translation().x
            })
        });
        assert_eq!(places, [17.0, 110.0, 210.0]);
        test.frame().await;
    }
    assert_eq!(setups.take().len(), 4);
    let roots = parents.map(|it| root_of(&test, it).get_position().x);
    assert_eq!(roots, [7.0, 100.0, 200.0]);
}

#[godot_test]
async fn a_child_does_not_wait_for_a_scene_that_was_called_off(test: TestContext) {
    start(&test);
    let parent = spawn(&test, soldier(300.0));
    let child = spawn(&test, (soldier(5.0), ChildOf(parent)));
    test.world(|world| _ = world.entity_mut(parent).remove::<GodotScene>());
    test.frames(2).await;
    assert_eq!(root_of(&test, child).get_global_position().x, 305.0);
}
