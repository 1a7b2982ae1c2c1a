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
