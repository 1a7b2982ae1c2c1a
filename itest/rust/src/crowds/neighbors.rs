use bevy::ecs::system::RunSystemOnce;

use super::*;

fn ask<R: 'static>(
    test: &TestContext,
    question: impl Fn(&Neighbors) -> R + Send + Sync + 'static,
) -> R {
    test.world(|world| {
        world
            .run_system_once(move |it: Neighbors| question(&it))
            .unwrap()
    })
}

#[godot_test]
async fn baked_entities_and_nodes_are_found_by_layer_even_by_a_late_system(test: TestContext) {
    start(&test, |_| {});
    let (level, kind) = (test.add(at(100.0)), scene(disc(1, 0)));
    let copy = |x| baked(&kind, x).with_parent(GodotNodeHandle::new(&level));
    let [near, far] = [10.0, 50.0].map(|x| spawn(&test, copy(x)));
    let other = spawn(&test, (copy(0.0), NeighborLayers(2)));
    let node = under(&level, disc(1, 0));
    node.clone().set_position(Vector2::new(30.0, 0.0));
    test.frames(2).await;
    let node = test.entity(&node).unwrap();
    let nearest = |layers| {
        ask(&test, move |it| {
            it.nearest(Vec2::ZERO, layers)
                .map(|it| (it.entity, it.distance))
        })
    };
    assert_eq!(
        [1, 3, 4].map(nearest),
        [Some((near, 110.0)), Some((other, 100.0)), None]
    );
    let within = || {
        let mut found = ask(&test, |it| {
            Vec::from_iter(it.within(Vec3::new(140.0, 0.0, 99.0), 10.0, 1))
        });
        found.sort_by(|a, b| a.position.x.total_cmp(&b.position.x));
        Vec::from_iter(found.iter().map(|it| it.entity))
    };
    assert_eq!(within(), [node, far]);

    test.world(|world| world.despawn(near));
    assert_eq!(nearest(1), Some((node, 130.0)));
    give(&test, far, GodotScene::from_handle(kind.clone()));
    give(&test, node, BakedScene::from_handle(kind.clone()));
    for _ in 0..3 {
        test.frame().await;
        assert_eq!(within(), [node, far]);
    }
    test.tree().set_pause(true);
    move_to(&test, node, Vec3::ZERO);
    test.frames(2).await;
    assert_eq!(within(), [far]);
}
