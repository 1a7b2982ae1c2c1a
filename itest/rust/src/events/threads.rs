//! Scripts on other threads, which need gdext's `experimental-threads`.

use super::*;

#[derive(Component, Clone, Default, GodotNode)]
#[gdbevy(class_name = Gauge)]
struct Reading(#[gdbevy(export, sync = two_way)] i64);

/// Thread `n` sends the numbers from `n * 100_000` up, in turn as events and as signals.
const WORKER: &str = "
    extends Gauge
    signal counted(number)
    var next := 0
    var last := 0
    var thread := Thread.new()
    func work(count):
        for i in mini(count, last - next):
            if next % 2: counted.emit(next)
            else: BevyAppSingleton.send_event('number', next)
            next += 1
    func _process(_delta):
        if not thread.is_started():
            work(200)
            value0 = next
";

async fn run_workers(test: &TestContext, start: &str, finish: &str) {
    let heard = start_listening(test, |app| {
        app.add_systems(
            Startup,
            |signals: GodotSignals, workers: Query<&GodotNodeHandle, With<Reading>>| {
                for worker in &workers {
                    signals.connect(worker, "counted", |it| it.arg::<Number>(0));
                }
            },
        );
    });
    let workers = [0, 1, 2].map(|_| test.add_script(WORKER));
    test.frame().await;
    for (n, worker) in workers.iter().enumerate() {
        let range = format!("it.next = {n} * 100000; it.last = it.next + 10000");
        test.run_script(&format!("{range}\n{start}"), &[("it", worker.to_variant())]);
    }
    test.frames(60).await;
    for worker in &workers {
        test.run_script(finish, &[("it", worker.to_variant())]);
    }
    test.frames(2).await;

    let mut heard = heard.take();
    heard.sort_by_key(|number| number / 100_000);
    assert!(
        heard
            .into_iter()
            .eq((0..3).flat_map(|n| n * 100_000..n * 100_000 + 10_000))
    );
    for (n, worker) in (0..).zip(&workers) {
        assert_eq!(
            test.component::<Reading>(worker).unwrap().0,
            n * 100_000 + 10_000
        );
    }
}

#[godot_test]
async fn a_scripts_thread_loses_no_event_signal_or_edit(test: TestContext) {
    let start = "
it.thread.start(func():
    Thread.set_thread_safety_checks_enabled(false)
    for i in 100: it.work(100); it.value0 = it.next)";
    run_workers(
        &test,
        start,
        "it.thread.wait_to_finish(); it.set_process(false)",
    )
    .await;
}

#[godot_test]
async fn a_sub_thread_process_group_loses_no_event_signal_or_edit(test: TestContext) {
    run_workers(
        &test,
        "it.process_thread_group = Node.PROCESS_THREAD_GROUP_SUB_THREAD",
        "pass",
    )
    .await;
}

#[godot_test]
async fn a_scene_with_rust_classes_loads_and_is_instantiated_on_other_threads(test: TestContext) {
    let mut loader = test.add_script(
        "
        extends Node
        const PATH := 'res://scenes/shrine.tscn'
        func load_and_instantiate() -> Node:
            ResourceLoader.load_threaded_request(PATH)
            var scene: PackedScene = ResourceLoader.load_threaded_get(PATH)
            var thread := Thread.new()
            thread.start(scene.instantiate)
            return thread.wait_to_finish()
        ",
    );
    let shrine: Gd<Node> = test.add(loader.call("load_and_instantiate", &[]).to());
    test.frame().await;
    assert_eq!(test.component::<Reading>(&shrine).unwrap().0, 5);
    assert_eq!(
        shrine
            .get_meta("blessing")
            .to::<Gd<Blessing>>()
            .bind()
            .strength,
        3
    );
}

#[derive(GodotClass)]
#[class(init, base = Resource)]
struct Blessing {
    #[export]
    strength: i32,
}

#[godot_test]
async fn the_main_thread_may_send_in_every_way_while_a_scripts_threads_do(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let mut sender = test.add_script(
        "
        extends Node
        var thread := Thread.new()
        func begin(): thread.start(func(): for i in 50000: BevyAppSingleton.send_event('number', 1))
        func is_busy(): return thread.is_alive()
        func _exit_tree(): thread.wait_to_finish()
        ",
    );
    sender.call("begin", &[]);
    let mut sent = 50_000;
    while sender.call("is_busy", &[]).to() {
        assert!(test.app().bind().send_event(Number(1)) && send_event(&test.app(), Number(1)));
        sent += 2;
        test.frame().await;
    }
    test.frame().await;
    assert_eq!(heard.take().len(), sent);
}
