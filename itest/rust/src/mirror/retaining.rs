//! `retain` removes components that the game cannot name.

use super::*;

#[derive(Component, Debug, Clone, Default, PartialEq, GodotNode)]
#[gdbevy(base = Node2D, class_name = Keeper)]
struct Stamina {
    #[gdbevy(export, sync = two_way)]
    stamina: i32,
}

#[godot_test]
async fn an_entity_that_keeps_its_handle_stays_mirrored_and_synced(test: TestContext) {
    let retains: [fn(&mut EntityWorldMut); 2] = [
        |it| _ = it.retain::<(GodotNodeHandle, Transform, Stamina)>(),
        |it| _ = it.retain::<(GodotNodeHandle, Mirrored, Transform, Stamina)>(),
    ];
    let trace = Trace::new();
    test.start(|app| messages(app.add_plugins(GodotDefaultPlugins), &trace));
    let keepers = || {
        test.world(|world| {
            world
                .query_filtered::<(), (IsA<Keeper>, With<Mirrored>)>()
                .iter(world)
                .count()
        })
    };
    for retain in retains {
        let mut keeper = test.add(Keeper::new_alloc());
        under(&keeper, node("Child"));
        test.frame().await;
        test.insert(&keeper, Score(1));
        assert_eq!(keepers(), 1);
        trace.take();
        test.edit(&keeper, retain);
        assert_eq!((keepers(), test.component::<Score>(&keeper)), (1, None));
        assert_mirrors_tree(&test);

        keeper.set_position(Vector2::new(5.0, 0.0));
        test.edit(&keeper, |it| it.get_mut::<Stamina>().unwrap().stamina = 9);
        test.frame().await;
        assert_eq!(keeper.bind().get_stamina(), 9);
        assert_eq!(
            test.component::<Transform>(&keeper).unwrap().translation.x,
            5.0
        );
        assert!(
            trace
                .take()
                .iter()
                .all(|it| matches!(it, SceneTreeMessage::Reparented { .. }))
        );

        let entity = test.entity(&keeper).unwrap();
        detach(&keeper);
        test.frame().await;
        assert!(!test.exists(entity));
        keeper.free();
    }
}
