//! Everything that can edit a property.

use godot::classes::{AnimationPlayer, Label, animation_mixer::AnimationCallbackModeProcess};

use super::*;

#[godot_test]
async fn scripts_and_rust_edit_properties(test: TestContext) {
    let (mut generated, mut written) = (
        test.add(Tuned::new_alloc()),
        test.add(HandTuned::new_alloc()),
    );
    test.frame().await;
    let nodes = [("a", generated.to_variant()), ("b", written.to_variant())];
    test.run_script("(a as Tuned).speed += 1\nb.speed += 2", &nodes);
    generated.bind_mut().set_lives(20);
    written.bind_mut().lives = 30;
    test.frame().await;
    let seen = |it: Option<Tuning>| it.map(|it| (it.speed, it.lives));
    assert_eq!(seen(test.component(&generated)), Some((2.0, 20)));
    assert_eq!(seen(test.component(&written)), Some((3.0, 30)));
    assert_eq!(generated.bind().get_speed(), 2.0);
}

#[godot_test]
async fn a_tween_arrives_at_each_next_read(test: TestContext) {
    for new_node in CLASSES {
        let node = test.add(new_node());
        test.run_script(
            "node.create_tween().tween_property(node, 'speed', 61.0, 1.0)",
            &[("node", node.to_variant())],
        );
        test.frames(31).await;
        let speed = test.component::<Tuning>(&node).unwrap().speed;
        assert_eq!(
            (speed.round(), node.get("speed").to::<f32>().round()),
            (31.0, 32.0)
        );
    }
}

#[godot_test]
async fn an_animations_callback_mode_and_priority_pick_its_side_of_the_read(test: TestContext) {
    use AnimationCallbackModeProcess as Mode;
    for new_node in CLASSES {
        for (mode, priority, frames_late) in [
            (Mode::PHYSICS, -1, 0.0),
            (Mode::PHYSICS, 1, 1.0),
            (Mode::IDLE, -1, 1.0),
        ] {
            let node = test.add(new_node());
            let mut player = under(&node, AnimationPlayer::new_alloc());
            player.set_callback_mode_process(mode);
            player.set_process_priority(priority);
            player.set_physics_process_priority(priority);
            let play = "
                var ramp := Animation.new()
                ramp.track_set_path(ramp.add_track(Animation.TYPE_VALUE), '.:speed')
                ramp.track_insert_key(0, 0.0, 0.0)
                ramp.track_insert_key(0, 1.0, 60.0)
                var library := AnimationLibrary.new()
                library.add_animation('ramp', ramp)
                player.add_animation_library('', library)
                player.play('ramp')
            ";
            test.run_script(play, &[("player", player.to_variant())]);
            test.frames(20).await;
            let (bevy, godot) = (
                test.component::<Tuning>(&node).unwrap().speed,
                node.get("speed").to::<f32>(),
            );
            assert!(godot > 15.0);
            assert_eq!(
                (godot - bevy).round(),
                frames_late,
                "{mode:?} at {priority}"
            );
        }
    }
}

#[godot_test]
async fn a_label_shows_this_frames_value_only_if_it_processes_after_the_app(test: TestContext) {
    test.start_core(|app| {
        app.add_systems(Update, |mut tuning: Single<&mut Tuning>| tuning.score += 1);
    });
    let source = test.add(Tuned::new_alloc());
    let labels = [-1, 1].map(|priority| {
        let script =
            "extends Label\nvar shown: Tuned\nfunc _process(_delta): text = '%d' % shown.score";
        let mut label = test.add_script(script).cast::<Label>();
        label.set("shown", &source.to_variant());
        label.set_process_priority(priority);
        label
    });
    test.frames(2).await;
    assert_eq!(labels.map(|label| label.get_text()), ["4", "5"]);
}

#[godot_test]
async fn a_node_reports_to_every_app_and_hears_from_each(test: TestContext) {
    let second = test.add_app(|_| {});
    for new_node in CLASSES {
        let mut node = test.add(new_node());
        test.frame().await;
        node.set("speed", &6.0.to_variant());
        BevyApp::with_world(&second, |world| the_tuning(world).lives = 60).unwrap();
        test.frames(2).await;
        for app in [&test.app(), &second] {
            let tuning = BevyApp::with_world(app, |world| the_tuning(world).clone()).unwrap();
            assert_eq!((tuning.speed, tuning.lives), (6.0, 60));
        }
        node.free();
    }
}
