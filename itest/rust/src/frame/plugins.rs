//! Bevy's own plugins and conventions.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    task::{Poll, Waker},
};

use bevy::{
    diagnostic::{DiagnosticsStore, FrameCount, FrameTimeDiagnosticsPlugin},
    ecs::{
        error::ErrorHandler,
        schedule::{FixedBitSet, SystemExecutor, SystemSchedule},
    },
    tasks::{IoTaskPool, TaskPool},
};

use crate::support::*;

#[godot_test]
async fn a_plugin_that_waits_for_a_task_gets_ready(test: TestContext) {
    struct Loading(Arc<AtomicBool>, Trace<Waker>);
    impl Plugin for Loading {
        fn build(&self, _: &mut App) {
            let (is_done, wakers, mut was_woken) = (self.0.clone(), self.1.clone(), false);
            let task = poll_fn(move |context| {
                if !std::mem::replace(&mut was_woken, true) {
                    wakers.push(context.waker().clone());
                    return Poll::Pending;
                }
                is_done.store(true, Ordering::Relaxed);
                Poll::Ready(())
            });
            IoTaskPool::get_or_init(TaskPool::new)
                .spawn_local(task)
                .detach();
        }

        fn ready(&self, _: &App) -> bool {
            self.0.load(Ordering::Relaxed)
        }
    }
    let (started, wakers) = (Trace::new(), Trace::new());
    test.start_core(|app| {
        app.add_plugins(Loading(Arc::default(), wakers.clone()))
            .add_systems(Startup, started.note(()));
    });
    test.frames(2).await;
    assert!(started.take().is_empty());
    wakers.take().into_iter().for_each(Waker::wake);
    test.frames(2).await;
    assert_eq!(started.take().len(), 1);
}

#[godot_test]
async fn systems_in_main_run_once_a_frame_on_their_side_of_it(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| {
        app.add_systems(Main, trace.note("after").after(Main::run_main))
            .add_systems(Main, trace.note("before").before(Main::run_main))
            .add_systems(First, trace.note("first"))
            .add_systems(Last, trace.note("last"));
    });
    for steps in [1, 0, 3] {
        test.frame_with_steps(steps).await;
        assert_eq!(trace.take(), ["before", "first", "last", "after"]);
    }
}

#[godot_test]
async fn frames_are_counted_and_timed(test: TestContext) {
    test.start_core(|app| _ = app.add_plugins(FrameTimeDiagnosticsPlugin::default()));
    test.frames(3).await;
    test.world(|world| {
        assert_eq!(world.resource::<FrameCount>().0, 3);
        let fps = world
            .resource::<DiagnosticsStore>()
            .get(&FrameTimeDiagnosticsPlugin::FPS);
        assert!(fps.unwrap().value().is_some());
    });
}

#[godot_test]
async fn derived_types_are_registered_with_no_debugger(test: TestContext) {
    #[derive(Component, Reflect)]
    #[reflect(Component)]
    struct Saved;
    test.start(|app| {
        let registry = app.world().resource::<AppTypeRegistry>().read();
        assert!(
            registry
                .get_type_data::<ReflectComponent>(std::any::TypeId::of::<Saved>())
                .is_some()
        );
    });
}

#[godot_test]
async fn an_executor_that_the_game_has_set_stays(test: TestContext) {
    struct Counting(Arc<AtomicUsize>);
    impl SystemExecutor for Counting {
        fn init(&mut self, _: &SystemSchedule) {}

        fn run(
            &mut self,
            _: &mut SystemSchedule,
            _: &mut World,
            _: Option<&FixedBitSet>,
            _: ErrorHandler,
        ) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }

        fn set_apply_final_deferred(&mut self, _: bool) {}
    }
    let runs = Arc::<AtomicUsize>::default();
    test.start_core(|app| {
        app.add_systems(Update, || {})
            .add_systems(PostUpdate, (|| {}, || {}, || {}))
            .edit_schedule(Update, |it| _ = it.set_executor(Counting(runs.clone())))
            .edit_schedule(PostUpdate, |it| _ = it.set_executor(Counting(runs.clone())));
    });
    test.frames(2).await;
    assert_eq!(runs.load(Ordering::Relaxed), 4);
}

#[cfg(feature = "multi_threaded")]
#[godot_test]
async fn a_lone_system_or_a_chain_stays_on_the_main_thread_and_several_do_not(test: TestContext) {
    let (lone, several) = (Trace::new(), Trace::new());
    let note = |trace: &Trace<bool>| {
        let trace = trace.clone();
        move || {
            std::thread::sleep(std::time::Duration::from_millis(2));
            trace.push(godot::init::is_main_thread());
        }
    };
    test.start_core(|app| {
        app.add_systems(Update, note(&lone))
            .add_systems(FixedUpdate, (note(&lone), note(&lone)).chain())
            .add_systems(PostUpdate, (note(&several), note(&several)));
    });
    test.frames(10).await;
    assert!(!lone.take().contains(&false) && several.take().contains(&false));
}

/// Each in a Godot of its own, because a process has one logger.
#[godot_test]
async fn bevys_default_plugins_work_before_and_after_ours(_: TestContext) {
    for order in ["before_ours", "after_ours"] {
        let (code, output) =
            run_in_child_process(&format!("frame::plugins::default::{order}"), &[]);
        assert!(code == Some(0) && !output.contains("ERROR"), "{output}");
    }
}

mod default {
    use bevy::log::{BoxedLayer, Level, LogPlugin, tracing, tracing_subscriber};

    use super::*;

    static CUSTOM_EVENTS: AtomicUsize = AtomicUsize::new(0);

    fn custom_layer(_: &mut App) -> Option<BoxedLayer> {
        struct Counting;
        impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Counting {
            fn on_event(&self, event: &tracing::Event, _: tracing_subscriber::layer::Context<S>) {
                let is_ours = event.metadata().target().starts_with("itest");
                CUSTOM_EVENTS.fetch_add(is_ours.into(), Ordering::Relaxed);
            }
        }
        Some(Box::new(Counting))
    }

    fn bevys() -> impl PluginGroup {
        DefaultPlugins.set(LogPlugin {
            level: Level::WARN,
            filter: "itest=debug".into(),
            custom_layer,
            ..default()
        })
    }

    async fn check(test: &TestContext) {
        test.frames(2).await;
        std::thread::spawn(|| {
            debug!("wanted");
            info!(target: "elsewhere", "filtered out");
        })
        .join()
        .unwrap();
        test.expect_log(&["wanted"]);
        assert!(test.take_logs(&["filtered out"]).is_empty());
        assert_eq!(CUSTOM_EVENTS.load(Ordering::Relaxed), 1);
        test.world(|world| {
            assert_eq!(world.resource::<FrameCount>().0, 2);
            assert!(world.contains_resource::<ButtonInput<KeyCode>>());
        });
    }

    #[godot_test(ignore)]
    async fn before_ours(test: TestContext) {
        test.start(|app| _ = app.add_plugins((bevys(), GodotDefaultPlugins)));
        check(&test).await;
    }

    #[godot_test(ignore)]
    async fn after_ours(test: TestContext) {
        test.start(|app| _ = app.add_plugins((GodotDefaultPlugins, bevys())));
        check(&test).await;
    }
}
