//! The test kit itself.

use crate::{BuiltByDefault, support::*};

#[godot_test]
async fn a_test_that_starts_no_app_gets_the_games(test: TestContext) {
    test.frame().await;
    assert!(test.world(|world| world.contains_resource::<BuiltByDefault>()));
    assert_eq!(BevyApp::try_singleton(), Some(test.app()));
    assert_eq!(test.root().get_child_count(), 0);
}

#[godot_test]
async fn a_script_finds_the_apps_features_before_the_first_frame(test: TestContext) {
    let level = test.add_script("extends Node\n@onready var events = BevyAppSingleton.events");
    assert!(level.get("events").booleanize());
    assert!(test.world(|world| world.contains_resource::<BuiltByDefault>()));
}

#[godot_test]
async fn a_test_that_starts_an_app_gets_only_that(test: TestContext) {
    test.start(|_| {});
    test.frame().await;
    assert!(!test.world(|world| world.contains_resource::<BuiltByDefault>()));
}

#[godot_test]
async fn frames_have_the_chosen_number_of_real_steps(test: TestContext) {
    let counter = test.add_script(
        "
        extends Node
        var steps := 0
        func _physics_process(_delta): steps += 1
        ",
    );
    let mut total = 0;
    for steps in [0, 3, 1, 0, 0, 2, 8]
        .into_iter()
        .chain([0; 50])
        .chain([1, 3])
    {
        test.frame_with_steps(steps).await;
        total += steps;
        assert_eq!(counter.get("steps"), total.to_variant());
    }
    test.frames(5).await;
    assert_eq!(counter.get("steps"), (total + 5).to_variant());
    assert_eq!(Engine::singleton().get_physics_ticks_per_second(), 60);
}

#[godot_test]
async fn scripts_take_arguments_and_their_messages_can_be_expected(test: TestContext) {
    let body = "
        if n > 1:
            push_warning('%d is a lot' % n)
        return n * 2
    ";
    assert_eq!(
        test.run_script(body, &[("n", 4.to_variant())]),
        8.to_variant()
    );
    test.expect_log(&["WARNING", "4 is a lot"]);
}

/// `xtask`'s own tests run these, and check that each fails for its reason.
mod meant_to_fail {
    use super::*;

    #[godot_test(ignore)]
    async fn assertion(test: TestContext) {
        assert_eq!(test.root().get_child_count(), 1);
    }

    #[godot_test(ignore)]
    async fn panic_in_system(test: TestContext) {
        test.start(|app| {
            app.add_systems(Update, || -> () { panic!("on purpose") });
        });
        test.frame().await;
    }

    #[godot_test(ignore)]
    async fn missing_message(test: TestContext) {
        test.expect_log(&["never said"]);
    }

    #[godot_test(ignore, timeout = 1)]
    async fn endless_wait(_: TestContext) {
        std::future::pending::<()>().await;
    }

    #[godot_test(ignore, timeout = 1)]
    async fn blocked_thread(_: TestContext) {
        loop {
            std::thread::park();
        }
    }

    #[godot_test(ignore)]
    async fn engine_error(test: TestContext) {
        test.run_script(
            "root.get_node('Nobody')",
            &[("root", test.root().to_variant())],
        );
    }

    #[godot_test(ignore)]
    async fn script_error(test: TestContext) {
        test.run_script("nothing.explode()", &[("nothing", Variant::nil())]);
    }

    #[godot_test(ignore)]
    async fn warning(_: TestContext) {
        godot_warn!("on purpose");
    }

    #[godot_test(ignore)]
    async fn leaked_node(_: TestContext) {
        let _never_freed = Node::new_alloc();
    }

    #[godot_test(ignore)]
    async fn leaked_object(_: TestContext) {
        std::mem::forget(RefCounted::new_gd());
    }

    #[godot_test(ignore)]
    async fn crash(_: TestContext) {
        std::process::abort();
    }

    #[godot_test(ignore)]
    async fn quit(test: TestContext) {
        test.tree().quit();
        test.frames(2).await;
    }
}
