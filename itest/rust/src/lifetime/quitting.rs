//! Each way to quit runs in a Godot of its own.

use godot::classes::notify::NodeNotification;

use crate::support::*;

#[track_caller]
fn assert_saves_once(scenario: &str, flags: &[&str], code: i32, exit: &str) {
    let (found, output) =
        run_in_child_process(&format!("lifetime::quitting::by::{scenario}"), flags);
    let saves: Vec<_> = output
        .lines()
        .filter(|line| line.starts_with("saved"))
        .collect();
    assert_eq!(saves, [format!("saved Hero on {exit}")], "{output}");
    assert_eq!(found, Some(code), "{output}");
    assert!(
        !output.contains("ERROR") && !output.contains("WARNING"),
        "{output}"
    );
}

#[godot_test]
async fn app_exit_quits_godot_with_its_code(_: TestContext) {
    assert_saves_once("two_exits_in_a_fixed_step", &[], 7, "Error(7)");
    assert_saves_once("exit_at_the_end_of_last", &[], 0, "Success");
}

#[godot_test]
async fn godots_ways_to_quit_give_one_app_exit(_: TestContext) {
    assert_saves_once("quit_from_a_script_while_paused", &[], 3, "Success");
    assert_saves_once("quit_in_a_physics_step", &[], 0, "Success");
    assert_saves_once("closing_the_window", &[], 0, "Success");
    assert_saves_once("nothing", &["--quit-after", "20"], 0, "Success");
}

#[godot_test]
async fn a_panic_that_nobody_handles_quits_with_101_and_saves_nothing(_: TestContext) {
    let (code, output) = run_in_child_process("lifetime::quitting::by::panicking", &[]);
    assert_eq!(code, Some(101), "{output}");
    assert!(output.contains("stopped after a panic: fatal"), "{output}");
    assert!(
        !output.contains("saved") && !output.contains("leaked"),
        "{output}"
    );
}

#[godot_test]
async fn the_last_events_and_edits_arrive_and_those_of_the_teardown_do_not(_: TestContext) {
    for way in [
        "in_process",
        "in_a_physics_step",
        "in_a_timer",
        "paused",
        "with_app_exit",
    ] {
        let test = format!("lifetime::quitting::last_words::{way}");
        let (code, output) = run_in_child_process(&test, &[]);
        let lines: Vec<_> = output.lines().filter(|it| it.starts_with("> ")).collect();
        let expected = [
            "> coin 1",
            "> greeted Latecomer",
            "> saved 7 at 50 and 50, with 0 coins left",
            "> the script reads 8",
        ];
        assert_eq!(
            (code, lines),
            (Some(0), expected.to_vec()),
            "{way}: {output}"
        );
        assert!(
            !output.contains("ERROR") && !output.contains("WARNING"),
            "{way}: {output}"
        );
    }
}

#[godot_test]
async fn a_thread_that_is_still_running_does_not_change_the_exit_code(_: TestContext) {
    assert_saves_once("quit_with_a_thread_running", &[], 5, "Success");
}

mod last_words {
    use super::*;

    #[derive(Component, Default, GodotNode)]
    #[gdbevy(base = Node2D, class_name = Survivor)]
    struct Vitality {
        #[gdbevy(export, default = 100, sync = two_way)]
        health: i32,
    }

    #[derive(Event, GodotConvert)]
    #[godot(transparent)]
    struct Coin(i64);

    #[derive(EntityEvent)]
    struct Greet(Entity);

    const SCRIPT: &str = "
        extends Survivor
        var quits := true
        func finish():
            health = 7
            position.x = 50
            BevyAppSingleton.send_event('coin', 1)
            $Coin.queue_free()
            var late := Node.new()
            late.name = 'Latecomer'
            add_child(late)
            BevyAppSingleton.send_event_to(late, 'greet', null)
            if quits: get_tree().quit()
        func _exit_tree():
            print('> the script reads ', health)
            BevyAppSingleton.send_event('coin', 2)
    ";

    fn save(mut hero: Single<(&mut Vitality, &Transform, &GlobalTransform)>, names: Query<&Name>) {
        let (x, global_x) = (hero.1.translation.x, hero.2.translation().x);
        let coins = names.iter().filter(|it| it.as_str() == "Coin").count();
        println!(
            "> saved {} at {x} and {global_x}, with {coins} coins left",
            hero.0.health
        );
        hero.0.health += 1;
    }

    async fn play(test: &TestContext, finish: impl AsyncFnOnce(Gd<Node>)) {
        test.start(|app| {
            app.add_plugins(GodotDefaultPlugins)
                .add_godot_event_from::<Coin>("coin")
                .add_godot_entity_event("greet", |_| Some(Greet))
                .add_observer(|coin: On<Coin>| println!("> coin {}", coin.0))
                .add_observer(|it: On<Greet>, names: Query<&Name>| {
                    println!("> greeted {}", names.get(it.0).unwrap());
                })
                .add_systems(
                    Startup,
                    |signals: GodotSignals, hero: Single<&GodotNodeHandle, With<Vitality>>| {
                        signals.connect(*hero, "tree_exiting", |_| Some(Coin(3)));
                    },
                )
                .add_systems(Last, save.run_if(on_message::<AppExit>));
        });
        let hero = test.add_script(SCRIPT);
        under(&hero, node("Coin"));
        test.frames(2).await;
        finish(hero).await;
        std::future::pending::<()>().await;
    }

    #[godot_test(ignore)]
    async fn in_process(test: TestContext) {
        play(&test, async |mut hero| {
            test.once(Update, move |_| _ = hero.call_deferred("finish", &[]));
        })
        .await;
    }

    #[godot_test(ignore)]
    async fn in_a_physics_step(test: TestContext) {
        play(&test, async |mut hero| {
            test.physics_frame().await;
            hero.call("finish", &[]);
        })
        .await;
    }

    #[godot_test(ignore)]
    async fn in_a_timer(test: TestContext) {
        let later = "hero.get_tree().create_timer(0.05).timeout.connect(hero.finish)";
        play(&test, async |hero| {
            _ = test.run_script(later, &[("hero", hero.to_variant())]);
        })
        .await;
    }

    #[godot_test(ignore)]
    async fn paused(test: TestContext) {
        test.tree().set_pause(true);
        play(&test, async |mut hero| _ = hero.call("finish", &[])).await;
    }

    #[godot_test(ignore)]
    async fn with_app_exit(test: TestContext) {
        play(&test, async |mut hero| {
            test.physics_frame().await;
            hero.set("quits", &false.to_variant());
            hero.call("finish", &[]);
            test.once(Update, |world| _ = world.write_message(AppExit::Success));
        })
        .await;
    }
}

mod by {
    use std::sync::OnceLock;

    use super::*;

    #[derive(Component)]
    struct Hero(#[expect(dead_code, reason = "it must not leak")] GodotResourceHandle);

    fn save(
        mut exits: MessageReader<AppExit>,
        godot: GodotAccess,
        heroes: Query<&GodotNodeHandle, With<Hero>>,
    ) {
        for exit in exits.read() {
            let hero = godot.get::<Node>(*heroes.single().unwrap()).unwrap();
            println!("saved {} on {exit:?}", hero.get_name());
        }
    }

    async fn play(test: &TestContext, builder: impl FnOnce(&mut App)) {
        static IMMORTAL: OnceLock<GodotResourceHandle> = OnceLock::new();
        let resource = || GodotResourceHandle::new(godot::classes::Resource::new_gd());
        IMMORTAL.get_or_init(resource);
        test.start_core(|app| builder(app.add_systems(Last, save)));
        let hero = test.add(node("Hero"));
        test.frame().await;
        test.insert(&hero, Hero(resource()));
    }

    async fn forever() {
        std::future::pending::<()>().await;
    }

    #[godot_test(ignore)]
    async fn two_exits_in_a_fixed_step(test: TestContext) {
        play(&test, |_| {}).await;
        test.once(FixedUpdate, |world| {
            world.write_message_batch([AppExit::Success, AppExit::from_code(7)]);
        });
        forever().await;
    }

    #[godot_test(ignore)]
    async fn exit_at_the_end_of_last(test: TestContext) {
        let exit = |_: Single<&Hero>, mut exit: MessageWriter<AppExit>| {
            exit.write(AppExit::Success);
        };
        play(&test, |app| {
            app.add_systems(Last, exit.after(save));
        })
        .await;
        forever().await;
    }

    #[godot_test(ignore)]
    async fn quit_from_a_script_while_paused(test: TestContext) {
        play(&test, |_| {}).await;
        test.run_script(
            "tree.paused = true; tree.quit(3)",
            &[("tree", test.tree().to_variant())],
        );
        forever().await;
    }

    #[godot_test(ignore)]
    async fn quit_in_a_physics_step(test: TestContext) {
        play(&test, |_| {}).await;
        test.physics_frame().await;
        test.tree().quit();
        forever().await;
    }

    #[godot_test(ignore)]
    async fn closing_the_window(test: TestContext) {
        play(&test, |_| {}).await;
        // What the window does when the display server asks it to close.
        let mut window = test.root().get_window().unwrap();
        window.propagate_notification(NodeNotification::WM_CLOSE_REQUEST.into());
        window.emit_signal("close_requested", &[]);
        forever().await;
    }

    #[godot_test(ignore)]
    async fn quit_with_a_thread_running(test: TestContext) {
        play(&test, |_| {}).await;
        for _ in 0..4 {
            std::thread::spawn(|| {
                loop {
                    std::thread::sleep(std::time::Duration::from_micros(10));
                }
            });
        }
        test.tree().quit_ex().exit_code(5).done();
        forever().await;
    }

    #[godot_test(ignore)]
    async fn nothing(test: TestContext) {
        play(&test, |_| {}).await;
        forever().await;
    }

    #[godot_test(ignore)]
    async fn panicking(test: TestContext) {
        test.add_app(|app| {
            app.add_systems(Update, || -> () { panic!("fatal") })
                .add_systems(Last, || println!("saved"));
        });
        forever().await;
    }
}
