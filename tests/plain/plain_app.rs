//! Games unit-test their systems in a plain `App`, so every plugin must work in one.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use godot::prelude::{InstanceId, Node, Node2D};
use godot_bevy::{AwaitsNode, event_bridge::SendError, prelude::*};

fn app() -> App {
    let mut app = App::new();
    app.add_plugins(GodotDefaultPlugins);
    app
}

fn handle(id: i64) -> GodotNodeHandle {
    GodotNodeHandle::from_instance_id(InstanceId::from_i64(id))
}

#[derive(Event)]
struct Number(u32);

#[derive(Resource, Default)]
struct Heard(Vec<u32>);

fn listen(app: &mut App) -> GodotEventSender {
    app.init_resource::<Heard>()
        .add_observer(|it: On<Number>, mut heard: ResMut<Heard>| heard.0.push(it.0));
    app.world().resource::<GodotEventSender>().clone()
}

#[test]
fn each_plugin_works_alone_and_the_core_may_come_twice() {
    let adders: [fn(&mut App) -> &mut App; 10] = [
        |app| app.add_plugins(GodotCrowdPlugin),
        |app| app.add_plugins(GodotInputPlugin),
        |app| app.add_plugins(GodotCollisionsPlugin),
        |app| app.add_plugins(InspectorPlugin),
        |app| app.add_plugins(PropertySyncPlugin),
        |app| app.add_plugins(EventBridgePlugin),
        |app| app.add_plugins(AttachablePlugin),
        |app| app.add_plugins(TransformSyncPlugin::default()),
        |app| app.add_plugins(GodotScenePlugin),
        |app| app.add_plugins((GodotSignalsPlugin, EventBridgePlugin)),
    ];
    for add in adders {
        let mut app = App::new();
        add(&mut app).add_plugins(GodotBasePlugin);
        app.finish();
        app.cleanup();
        app.update();
        assert!(app.world().contains_resource::<Time>());
        assert!(app.world().resource::<NodeEntityIndex>().is_empty());
    }
}

#[test]
fn systems_that_use_nodes_run_and_find_none() {
    let mut app = app();
    app.add_godot_event_from::<Volume>("volume")
        .add_godot_signal("number", |it: &Number| (it.0,));
    let entity = app
        .world_mut()
        .spawn((handle(1), IsA::<Node2D>::marker(), Name::new("Hero")))
        .id();
    let system = move |godot: GodotAccess,
                       signals: GodotSignals,
                       nodes: Single<&GodotNodeHandle, IsA<Node2D>>,
                       mut commands: Commands| {
        commands
            .entity(entity)
            .bind_property("name", Name::to_string);
        commands.trigger(Number(1));
        let connection = signals.connect(*nodes, "ready", |_| Some(Number(0)));
        (godot.try_get::<Node>(**nodes).is_none(), connection)
    };
    assert_eq!(
        app.world_mut().run_system_once(system).unwrap(),
        (true, None)
    );
    app.update();
    assert!(BevyApp::try_singleton().is_none());

    let indexed = |app: &App| {
        app.world()
            .resource::<NodeEntityIndex>()
            .get(handle(1).instance_id())
    };
    assert_eq!(indexed(&app), Some(entity));
    app.world_mut().despawn(entity);
    assert_eq!(indexed(&app), None);
}

#[derive(Event, godot::prelude::GodotConvert)]
#[godot(transparent)]
struct Volume(f64);

#[derive(Component, GodotNode)]
#[gdbevy(require(Alive), require(speed: Speed, as = f32, default = 2.5))]
#[gdbevy(require(stats: Stats { title(as = String, default = "Sir"), level(as = i32) }))]
struct Knight;

#[derive(Component, Default)]
struct Alive;

#[derive(Component, Debug, PartialEq)]
struct Speed(f32);

#[derive(Component, Debug, Default, PartialEq)]
struct Stats {
    title: String,
    level: i32,
}

#[test]
fn a_pure_spawn_gets_its_missing_companions_unless_it_awaits_a_node() {
    let mut app = app();
    let world = app.world_mut();
    let knight = world.spawn(Knight);
    assert!(knight.contains::<Alive>());
    assert_eq!(knight.get(), Some(&Speed(2.5)));
    assert_eq!(
        knight.get(),
        Some(&Stats {
            title: "Sir".into(),
            level: 0
        })
    );
    assert_eq!(world.spawn((Knight, Speed(9.0))).get(), Some(&Speed(9.0)));
    assert!(!world.spawn((Knight, AwaitsNode)).contains::<Speed>());
    assert!(!world.spawn((Knight, handle(1))).contains::<Speed>());
}

#[test]
fn events_from_many_threads_all_arrive_in_each_threads_order() {
    const EACH: u32 = 100_000;
    let mut app = app();
    let sender = listen(&mut app);
    let send_all = |thread: u32| {
        let sender = sender.clone();
        std::thread::spawn(move || {
            (0..EACH).for_each(|n| sender.send(Number(thread * EACH + n)).unwrap());
        })
    };
    let threads: Vec<_> = (0..8).map(send_all).collect();
    while !threads.iter().all(|thread| thread.is_finished()) {
        app.update();
    }
    app.update();
    let mut heard = app.world().resource::<Heard>().0.clone();
    heard.sort_by_key(|number| number / EACH);
    assert!(heard.into_iter().eq(0..8 * EACH));

    drop(app);
    assert_eq!(sender.send(Number(0)), Err(SendError::Closed));
}

#[test]
fn sends_that_take_turns_between_threads_keep_their_order_and_share_the_limit() {
    let mut app = app();
    let sender = listen(app.set_event_limit(4));
    let from_thread =
        |n| std::thread::scope(|scope| scope.spawn(|| sender.send(Number(n))).join().unwrap());
    let send = |n: u32| {
        if n.is_multiple_of(2) {
            sender.send(Number(n))
        } else {
            from_thread(n)
        }
    };
    for frame in [0..6, 11..17] {
        assert_eq!(frame.map(send).filter(Result::is_ok).count(), 4);
        app.update();
    }
    assert_eq!(
        app.world().resource::<Heard>().0,
        [0, 1, 2, 3, 11, 12, 13, 14]
    );
}

#[test]
fn the_default_limit_is_reached_only_after_millions() {
    let mut app = app();
    let sender = listen(&mut app);
    let accepted = (0..)
        .take_while(|&n| sender.send(Number(n)).is_ok())
        .count();
    assert_eq!(accepted, 4_000_000);
    app.update();
    assert_eq!(app.world().resource::<Heard>().0.len(), accepted);
}

#[test]
fn a_warm_queue_allocates_nothing_per_event() {
    #[derive(EntityEvent)]
    struct Poke(Entity);
    let mut app = app();
    let sender = listen(&mut app);
    app.world_mut().spawn(handle(1));
    let mut allocations_for = |count| {
        let before = ALLOCATIONS.get();
        for n in 0..count {
            sender.send(Number(n)).unwrap();
            sender.send_to(handle(1), Poke).unwrap();
        }
        app.update();
        app.world_mut().resource_mut::<Heard>().0.clear();
        ALLOCATIONS.get() - before
    };
    let [.., few, many] = [1_000, 1_000, 1_000, 1, 1_000].map(&mut allocations_for);
    assert_eq!(many, few);
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: Every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: The caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: The caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn entities_without_nodes_follow_child_of_as_in_bevy() {
    let mut app = app();
    let at = |x| Transform::from_xyz(x, 0.0, 0.0);
    let [ship, dock] = [100.0, 500.0].map(|x| app.world_mut().spawn(at(x)).id());
    let mast = app.world_mut().spawn((at(10.0), ChildOf(ship))).id();
    let flag = app.world_mut().spawn((at(1.0), ChildOf(mast))).id();
    let x = |app: &App| {
        app.world()
            .get::<GlobalTransform>(flag)
            .unwrap()
            .translation()
            .x
    };
    assert_eq!(x(&app), 111.0);
    let mut after = |change: &dyn Fn(&mut World)| {
        change(app.world_mut());
        app.update();
        x(&app)
    };
    assert_eq!(
        after(&|it| _ = it.entity_mut(ship).insert(at(200.0))),
        211.0
    );
    assert_eq!(
        after(&|it| _ = it.entity_mut(mast).insert(ChildOf(dock))),
        511.0
    );
    assert_eq!(
        after(&|it| _ = it.entity_mut(dock).remove::<Transform>()),
        11.0
    );
    assert_eq!(
        after(&|it| _ = it.entity_mut(dock).insert(at(600.0))),
        611.0
    );
    assert_eq!(
        after(&|it| _ = it.entity_mut(mast).remove::<ChildOf>()),
        11.0
    );
    // A circle has no answer, and must not hang.
    assert_eq!(
        after(&|it| _ = it.entity_mut(mast).insert(ChildOf(flag))),
        11.0
    );
}

#[test]
fn a_transform_that_is_older_than_the_plugin_does_no_harm() {
    let mut app = App::new();
    let ship = app
        .world_mut()
        .spawn(Transform::from_xyz(100.0, 0.0, 0.0))
        .id();
    app.add_plugins(GodotDefaultPlugins).update();
    let flag = app.world_mut().spawn((Transform::IDENTITY, ChildOf(ship)));
    assert_eq!(
        flag.get::<GlobalTransform>().unwrap().translation().x,
        100.0
    );
}
