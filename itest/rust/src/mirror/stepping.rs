//! Nodes that are added during a physics step.

use super::*;

const ADDER: &str = "
    extends Node
    func add(label):
        var node := Node.new()
        node.name = label
        add_child(node)
    func later(depth):
        if depth == 0: add('Deferred')
        else: later.call_deferred(depth - 1)
    func _physics_process(_delta):
        set_physics_process(false)
        add('Direct')
        var timer := get_tree().create_timer(0.0, true, true)
        timer.timeout.connect(add.bind('Timer'))
        timer.timeout.connect(later.bind(5))
";

#[godot_test]
async fn they_are_mirrored_before_that_steps_physics_with_no_plugin_at_all(test: TestContext) {
    for is_paused in [false, true] {
        let seen = Trace::new();
        BevyApp::restart(&test.app()).unwrap();
        test.start(|app| {
            let seen = seen.clone();
            app.add_observer(move |it: On<Add, Mirrored>, names: Query<&Name>| {
                let engine = Engine::singleton();
                let step = engine
                    .is_in_physics_frame()
                    .then(|| engine.get_physics_frames());
                seen.push((names.get(it.entity).unwrap().to_string(), step));
            });
        });
        test.frame().await;
        test.tree().set_pause(is_paused);
        let mut adder = named(test.add_script(ADDER), "Adder");
        adder.set_process_mode(godot::classes::node::ProcessMode::ALWAYS);
        seen.take();
        let step = Some(Engine::singleton().get_physics_frames() + 1);
        test.frame_with_steps(3).await;
        let expected = ["Adder", "Direct", "Timer", "Deferred"].map(|it| (it.to_owned(), step));
        assert_eq!(seen.take(), expected);
        assert_mirrors_tree(&test);
        adder.free();
    }
}

#[godot_test]
async fn one_that_is_added_outside_a_step_waits_for_first(test: TestContext) {
    test.frame().await;
    let (late, inner) = (node("Late"), test.clone());
    let added = late.clone();
    test.once(Update, move |_| _ = inner.add(added));
    test.frame().await;
    assert_eq!(test.entity(&late), None);
    test.frame_with_steps(0).await;
    assert_mirrors_tree(&test);
}
