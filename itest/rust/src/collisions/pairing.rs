use super::*;

#[godot_test]
async fn an_overlap_at_spawn_starts_and_only_who_opted_in_hears(test: TestContext) {
    let trace = start(&test, |_| {});
    let sensor = detector(&test, disc::<Area2D>("sensor", 0.0));
    let mut other = test.add(disc::<Area2D>("other", 5.0));
    assert_eq!(settled(&test, &trace).await, ["+sensor other"]);
    let [a, b] = [&sensor, &other].map(|it| test.entity(it).unwrap());
    let touching =
        || test.world(|world| Vec::from_iter(world.resource::<Collisions>().touching(a)));
    assert_eq!(touching(), [b]);
    assert!(test.world(|world| world.resource::<Collisions>().are_touching(b, a)));
    assert!(other.get_signal_connection_list("area_entered").is_empty());

    other.set_position(Vector2::new(100.0, 0.0));
    assert_eq!(settled(&test, &trace).await, ["-sensor other"]);
    assert_eq!(touching(), []);
}

#[godot_test]
async fn an_overlap_of_one_step_is_seen_by_one_step_of_a_long_frame(test: TestContext) {
    let touches = Trace::new();
    let trace = start(&test, |app| {
        let count = |world: &mut World| {
            let sensor = world
                .query_filtered::<Entity, With<DetectCollisions>>()
                .single(world);
            world
                .resource::<Collisions>()
                .touching(sensor.unwrap())
                .count()
        };
        app.add_systems(FixedUpdate, touches.watch(count));
    });
    detector(&test, disc::<Area2D>("sensor", 0.0));
    let mut dart = test.add(disc::<Area2D>("dart", -100.0));
    test.frames(2).await;
    let script = "extends Area2D\nfunc _physics_process(_delta): position.x += 50";
    dart.set_script(&test.compile_script(script));
    dart.set_physics_process(true);
    touches.take();
    test.frame_with_steps(7).await;
    assert_eq!(trace.take(), ["+sensor dart", "-sensor dart"]);
    assert_eq!(touches.take().iter().sum::<usize>(), 1);
}

#[godot_test]
async fn a_collision_ends_once_whichever_side_goes_and_however(test: TestContext) {
    type Ending = fn(&TestContext, Gd<Node2D>);
    let endings: [Ending; 5] = [
        |_, node| node.free(),
        |_, mut node| node.queue_free(),
        |test, node| test.world(|world| _ = world.despawn(entity_of(world, &node))),
        |test, mut node| {
            let mut elsewhere = test.add(Node2D::new_alloc());
            elsewhere.set_position(Vector2::new(0.0, -5000.0));
            node.reparent_ex(&elsewhere)
                .keep_global_transform(false)
                .done();
        },
        |_, mut node| {
            detach(&node);
            node.queue_free();
        },
    ];
    let trace = start(&test, |_| {});
    for (number, ending) in endings.into_iter().enumerate() {
        for (is_rigid, side) in [(false, 0), (false, 1), (true, 0), (true, 1)] {
            let mut sensor: Gd<Node2D> = match is_rigid {
                true => disc::<RigidBody2D>("sensor", 0.0).upcast(),
                false => disc::<Area2D>("sensor", 0.0).upcast(),
            };
            sensor.set_position(Vector2::new(0.0, -19.0));
            let pair = [
                detector(&test, sensor),
                test.add(disc::<StaticBody2D>("rock", 0.0)).upcast(),
            ];
            let case = format!("ending {number} of side {side}, rigid: {is_rigid}");
            assert_eq!(settled(&test, &trace).await, ["+sensor rock"], "{case}");
            ending(&test, pair[side].clone());
            assert_eq!(settled(&test, &trace).await, ["-sensor rock"], "{case}");
            test.root().get_children().iter_shared().for_each(Gd::free);
            assert!(settled(&test, &trace).await.is_empty(), "{case}");
        }
    }
}

fn entity_of(world: &World, node: &Gd<Node2D>) -> Entity {
    world
        .resource::<NodeEntityIndex>()
        .get(node.instance_id())
        .unwrap()
}

#[godot_test]
async fn reparenting_in_place_ends_the_collision_and_starts_it_again(test: TestContext) {
    let trace = start(&test, |_| {});
    let sides = [
        detector(&test, disc::<Area2D>("sensor", 0.0)),
        test.add(disc("other", 5.0)),
    ];
    assert_eq!(settled(&test, &trace).await, ["+sensor other"]);
    for mut side in sides {
        side.reparent(&test.add(Node2D::new_alloc()));
        assert_eq!(
            settled(&test, &trace).await,
            ["-sensor other", "+sensor other"]
        );
    }
}

#[godot_test]
async fn a_bullet_that_frees_itself_on_impact_is_known_to_its_target(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<Area2D>("target", 0.0));
    for free in ["queue_free()", "call_deferred(\"free\")"] {
        let script =
            format!("extends Area2D\nfunc _init(): area_entered.connect(func(_other): {free})");
        let mut bullet = disc::<Area2D>("bullet", 0.0);
        bullet.set_script(&test.compile_script(&script));
        detector(&test, bullet);
        let mut events = settled(&test, &trace).await;
        events.sort();
        assert_eq!(
            events,
            [
                "+bullet target",
                "+target bullet",
                "-bullet target",
                "-target bullet"
            ],
            "{free}"
        );
    }
}

#[godot_test]
async fn a_bullet_that_lives_for_less_than_a_frame_is_known_to_its_target(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<Area2D>("target", 0.0));
    test.frames(2).await;
    let mut bullet = disc::<Area2D>("bullet", 0.0);
    let script = "extends Area2D\nfunc _init(): area_entered.connect(func(_other): queue_free())";
    bullet.set_script(&test.compile_script(script));
    let mut root = test.root();
    test.once(FixedUpdate, move |_| root.add_child(&bullet));
    test.frame_with_steps(6).await;
    assert_eq!(trace.take(), ["+target bullet", "-target bullet"]);
}

#[godot_test]
async fn two_that_despawn_themselves_on_impact_both_learn_of_the_other(test: TestContext) {
    let trace = start(&test, |app| {
        app.add_observer(|hit: On<CollisionStarted>, mut commands: Commands| {
            commands.entity(hit.entity).despawn();
        });
    });
    let a = detector(&test, disc::<Area2D>("a", 0.0));
    detector(&test, disc::<Area2D>("b", 5.0));
    let own = trace.clone();
    test.edit(&a, |a| {
        _ = a.observe(move |_: On<CollisionEnded>| own.push("own".into()));
    });
    let mut events = settled(&test, &trace).await;
    events.sort();
    assert_eq!(events, ["+a b", "+b a", "-a b", "-b a", "own"]);
}

#[godot_test]
async fn areas_and_rigid_bodies_report_in_3d(test: TestContext) {
    let trace = start(&test, |_| {});
    let rock = test.add(ball::<StaticBody3D>("rock", 0.0));
    detector(&test, ball::<Area3D>("zone", -0.6));
    detector(&test, ball::<RigidBody3D>("ball", 0.99));
    let mut events = settled(&test, &trace).await;
    rock.free();
    events.extend(settled(&test, &trace).await);
    events[..2].sort();
    events[2..].sort();
    assert_eq!(
        events,
        ["+ball rock", "+zone rock", "-ball rock", "-zone rock"]
    );
}

#[godot_test]
async fn excluded_scenery_is_reported_without_an_entity(test: TestContext) {
    let trace = start(&test, |_| {});
    let sensor = detector(&test, disc::<Area2D>("sensor", 0.0));
    let wall = test.add(excluded(disc::<StaticBody2D>("wall", 0.0).upcast()));
    assert_eq!(settled(&test, &trace).await, ["+sensor nobody"]);
    let sensor = test.entity(&sensor).unwrap();
    let nodes =
        test.world(|world| Vec::from_iter(world.resource::<Collisions>().touching_nodes(sensor)));
    assert_eq!(nodes, [GodotNodeHandle::new(wall)]);
}

#[derive(Component)]
struct Damage;

#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Damage)]
struct Warhead;

impl From<&Warhead> for Damage {
    fn from(_: &Warhead) -> Self {
        Self
    }
}

#[godot_test]
async fn a_bullet_that_a_script_fires_at_point_blank_has_its_carriers(test: TestContext) {
    let hits = Trace::new();
    let noted = hits.clone();
    start(&test, |app| {
        app.add_observer(move |hit: On<CollisionStarted>, harmful: Query<&Damage>| {
            noted.push(harmful.contains(hit.other.unwrap()));
        });
    });
    detector(&test, disc::<Area2D>("target", 0.0));
    test.frames(2).await;
    let mut bullet = disc::<Area2D>("bullet", 0.0);
    under(&bullet, Warhead::new_alloc());
    let script = "extends Area2D\nfunc _init(): area_entered.connect(func(_other): queue_free())";
    bullet.set_script(&test.compile_script(script));
    test.add_script(
        "extends Node
var bullet
func _physics_process(_delta):
    add_child.call_deferred(bullet)
    set_physics_process(false)",
    )
    .set("bullet", &bullet.to_variant());
    test.frames(4).await;
    assert_eq!(hits.take(), [true]);
}

#[godot_test]
async fn mirroring_new_nodes_early_leaves_a_pooled_node_its_entity(test: TestContext) {
    start(&test, |_| {});
    let (pooled, shelf) = (test.add(node("Pooled")), test.add(excluded(node("Shelf"))));
    let mut stored = under(&shelf, node("Stored"));
    test.frame().await;
    let entity = test.entity(&pooled).unwrap();
    let seen = Trace::new();
    test.physics_frame().await;
    detach(&pooled);
    stored.reparent(&test.root());
    let new = under(&stored, node("New"));
    let (noted, id, again) = (seen.clone(), new.instance_id(), test.clone());
    let returning = pooled.clone();
    test.once(Update, move |world| {
        noted.push(world.resource::<NodeEntityIndex>().get(id).is_some());
        again.add(returning);
    });
    test.frame().await;
    assert_eq!(seen.take(), [true]);

    test.frames(2).await;
    assert_eq!(test.entity(&pooled), Some(entity));
    assert_eq!(test.component(&new), test.entity(&stored).map(GodotChildOf));
    assert!(test.entity(&stored).is_some());
}

#[godot_test]
async fn what_a_detector_touches_is_known_while_it_is_despawned(test: TestContext) {
    let (touched, trace) = (Trace::new(), start(&test, |_| {}));
    let zone = detector(&test, disc::<Area2D>("zone", 0.0));
    let hero = test.add(disc::<Area2D>("hero", 0.0));
    settled(&test, &trace).await;
    let (entity, noted) = (test.entity(&zone).unwrap(), touched.clone());
    test.world(|world| {
        world.add_observer(
            move |gone: On<Despawn, DetectCollisions>, collisions: Res<Collisions>| {
                collisions
                    .touching(gone.entity)
                    .for_each(|it| noted.push(it));
            },
        );
        world.despawn(entity);
    });
    assert_eq!(touched.take(), [test.entity(&hero).unwrap()]);
}
