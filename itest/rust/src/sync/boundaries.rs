use super::*;

#[godot_test]
async fn each_kind_of_field_travels_only_its_own_way(test: TestContext) {
    in_every_setting(&test, async |it| {
        it.set("seed", 40);
        it.frame().await;
        let created = Tuning {
            speed: 1.0,
            lives: 2,
            score: 3,
            seed: 40,
            ..default()
        };
        assert_eq!(it.bevy(), created);

        it.edit(|tuning| tuning.runtime = 9);
        it.set("speed", 5.0);
        it.set("score", 5);
        it.set("seed", 5);
        it.frame().await;
        assert_eq!(
            it.bevy(),
            Tuning {
                speed: 5.0,
                runtime: 9,
                ..created
            }
        );

        it.edit_in(Update, |tuning| {
            (tuning.speed, tuning.score, tuning.seed) = (7.0, 7, 7);
        });
        it.frame().await;
        assert_eq!(
            (it.godot("speed"), it.godot("score"), it.godot("seed")),
            (7.0, 7, 5)
        );
    })
    .await;
}

#[godot_test]
async fn the_read_is_in_pre_update_and_the_write_in_post_update(test: TestContext) {
    in_every_setting(&test, async |it| {
        it.frame().await;
        let (trace, id) = (Trace::new(), it.node.instance_id());
        let speed = || trace.watch(|world| the_tuning(world).speed as i32);
        let score = || trace.watch(move |_| Gd::<Node>::from_instance_id(id).get("score").to());
        let author = |mut tuning: Single<&mut Tuning>| tuning.score = 30;
        it.add_system(
            PreUpdate,
            (
                speed().before(PropertySyncSet::Read),
                speed().after(PropertySyncSet::Read),
            ),
        );
        it.add_system(
            PostUpdate,
            (author, score()).chain().before(PropertySyncSet::Write),
        );
        it.add_system(PostUpdate, score().after(PropertySyncSet::Write));
        it.set("speed", 10.0);
        it.frame().await;
        assert_eq!(trace.take(), [1, 10, 3, 30]);
    })
    .await;
}

#[godot_test]
async fn every_step_of_a_frame_sees_the_same_read(test: TestContext) {
    for new_node in CLASSES {
        BevyApp::restart(&test.app()).unwrap();
        let (trace, node) = (Trace::new(), test.add(new_node()));
        let id = node.instance_id();
        test.start_core(|app| {
            let step = move |world: &mut World| {
                let lives = the_tuning(world).lives;
                Gd::<Node>::from_instance_id(id).set("lives", &(lives + 1).to_variant());
                lives
            };
            app.add_systems(FixedUpdate, trace.watch(step));
        });
        test.frame_with_steps(3).await;
        test.frame_with_steps(2).await;
        assert_eq!(trace.take(), [2, 2, 2, 3, 3]);
        node.free();
    }
}

#[godot_test]
async fn an_early_bevy_edit_blocks_the_import_of_its_own_field_only(test: TestContext) {
    #[derive(Event)]
    struct Boost;
    in_every_setting(&test, async |it| {
        it.edit_in(Startup, |tuning| tuning.speed = 10.0);
        it.set_in(Startup, "speed", -1.0);
        it.set_in(Startup, "lives", 11);
        it.frame().await;
        assert_eq!(
            (it.godot("speed"), it.bevy().speed, it.bevy().lives),
            (10.0, 10.0, 11)
        );

        it.edit_in(First, |tuning| tuning.speed = 20.0);
        it.set("speed", -2.0);
        it.frame().await;
        assert_eq!((it.godot("speed"), it.bevy().speed), (20.0, 20.0));

        it.test.world(|world| {
            world.add_observer(|_: On<Boost>, mut tuning: Single<&mut Tuning>| tuning.speed = 30.0);
        });
        send_event(&it.test.app(), Boost);
        it.set("speed", -3.0);
        it.frame().await;
        it.frame().await;
        assert_eq!((it.godot("speed"), it.bevy().speed), (30.0, 30.0));
    })
    .await;
}

#[godot_test]
async fn a_late_godot_edit_arrives_next_frame_unless_bevy_overwrites_it(test: TestContext) {
    in_every_setting(&test, async |it| {
        it.frame().await;
        it.set_in(Update, "speed", 8.0);
        it.set_in(Update, "lives", 8);
        it.edit_in(Update, |tuning| tuning.lives = 9);
        it.frame().await;
        assert_eq!(
            (it.bevy().speed, it.godot("speed"), it.godot("lives")),
            (1.0, 8.0, 9)
        );
        it.set_in(Last, "lives", 12);
        it.frame().await;
        assert_eq!((it.bevy().speed, it.bevy().lives), (8.0, 9));
        it.frame().await;
        assert_eq!(it.bevy().lives, 12);
    })
    .await;
}

#[godot_test]
async fn neither_creation_nor_an_import_publishes_anything(test: TestContext) {
    in_every_setting(&test, async |it| {
        // A needless publication would overwrite these.
        it.set("level", 17.0);
        it.set_in(Update, "score", 99);
        it.frame().await;
        it.set("level", 29.0);
        it.frame().await;
        it.frame().await;
        assert_eq!(
            (it.bevy().level, it.godot("level"), it.godot("score")),
            (2, 29.0, 99)
        );
    })
    .await;
}

#[godot_test]
async fn a_component_is_marked_changed_only_when_a_value_did_change(test: TestContext) {
    in_every_setting(&test, async |it| {
        let changes = Trace::new();
        let seen = changes.clone();
        it.add_system(Update, move |changed: Query<(), Changed<Tuning>>| {
            seen.push(changed.count());
        });
        it.frame().await;
        let edits: [(&str, &[f32], usize); 7] = [
            ("speed", &[1.0], 0),
            ("speed", &[2.0, 1.0], 0),
            ("level", &[3.0], 0),
            ("speed", &[f32::NAN], 1),
            ("speed", &[f32::NAN], 0),
            ("speed", &[0.0], 1),
            ("speed", &[-0.0], 1),
        ];
        for (property, values, expected) in edits {
            changes.take();
            values.iter().for_each(|&value| it.set(property, value));
            it.frame().await;
            it.frame().await;
            assert_eq!(changes.take(), [expected, 0], "{property} = {values:?}");
        }
    })
    .await;
}

#[godot_test]
async fn an_unchanged_generated_node_and_a_to_godot_field_are_never_touched(test: TestContext) {
    #[derive(Component)]
    struct Ammo(i32);
    #[derive(GodotClass, BevyComponents)]
    #[class(init, base = Node)]
    struct AmmoView {
        #[var]
        #[gdbevy(component = Ammo, sync = to_godot)]
        ammo: i32,
    }
    let mut generated: Vec<_> = (0..10_000).map(|_| test.add(Tuned::new_alloc())).collect();
    let mut one_way = test.add(AmmoView::new_alloc());
    test.frame().await;
    test.world(|world| {
        world
            .query::<&mut Tuning>()
            .iter_mut(world)
            .for_each(|mut it| it.runtime = 1);
    });
    // Any look at a node that is bound would panic, and stop the app.
    let guards = (
        generated.iter_mut().map(Gd::bind_mut).collect::<Vec<_>>(),
        one_way.bind_mut(),
    );
    test.frames(3).await;
    drop(guards);
    assert_eq!(test.component::<Tuning>(&generated[0]).unwrap().runtime, 1);
}
