//! The node that runs the tests, one after another.

use std::{
    cell::RefCell,
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker},
    time::Instant,
};

use godot::{
    classes::{
        Engine, Os, Performance, node::ProcessMode, object::ConnectFlags, performance::Monitor,
    },
    prelude::*,
};
use godot_bevy_core::{BevyApp, EXCLUDE_META, report::panic_message};

use crate::{TestCase, TestContext, frames::Frames, log::Log, watchdog::Watchdog};

/// Runs the registered tests whose names contain the first user argument, and then quits.
#[derive(GodotClass)]
#[class(init, base = Node)]
struct GodotTestRunner {
    base: Base<Node>,
    frames: Rc<Frames>,
    run: Rc<RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>>>,
}

#[godot_api]
impl INode for GodotTestRunner {
    fn ready(&mut self) {
        let mut node = self.base_mut();
        node.set_meta(EXCLUDE_META, &true.to_variant());
        node.set_process_mode(ProcessMode::ALWAYS);
        node.set_process_priority(i32::MAX);
        node.set_physics_process_priority(i32::MAX);
        let tree = node.get_tree();
        drop(node);
        hold_app_back();
        self.frames.begin();
        self.run
            .replace(Some(Box::pin(run_all(tree, self.frames.clone()))));
    }

    #[func(gd_self)]
    fn physics_process(this: Gd<Self>, _delta: f64) {
        this.bind().frames.count_step();
        Self::poll(&this);
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, delta: f64) {
        let frames = this.bind().frames.clone();
        let runner = this.clone();
        let end_frame = this.linked_callable("end_frame", move |_| {
            frames.count_frame(delta, || Self::poll(&runner));
        });
        // Timers fire after Godot's deferred calls, so a call that one defers is the very last
        // thing in the frame: after tweens, scene changes and queued deletions.
        // By name, because the return type depends on the API level. It ignores pause and time scale.
        let timer = this
            .get_tree()
            .call("create_timer", vslice![0.0, true, false, true]);
        let mut timer = timer.to::<Gd<Object>>();
        timer.connect_flags("timeout", &end_frame, ConnectFlags::DEFERRED);
    }
}

impl GodotTestRunner {
    fn poll(this: &Gd<Self>) {
        let run = this.bind().run.clone();
        let mut context = Context::from_waker(Waker::noop());
        run.borrow_mut().take_if(|run| {
            let progress = catch_unwind(AssertUnwindSafe(|| run.as_mut().poll(&mut context)));
            // A panic between two tests would otherwise leave Godot running for ever.
            if progress.is_err() {
                this.get_tree().quit_ex().exit_code(1).done();
            }
            !matches!(progress, Ok(Poll::Pending))
        });
    }
}

async fn run_all(mut tree: Gd<SceneTree>, frames: Rc<Frames>) {
    let filter = Os::singleton()
        .get_cmdline_user_args()
        .get(0)
        .unwrap_or_default()
        .to_string();
    let mut cases: Vec<_> = inventory::iter::<TestCase>()
        .filter(|it| it.matches(&filter))
        .collect();
    cases.sort_by_key(|case| case.path);
    let log = Rc::new(Log::attach());
    if !frames.have_fixed_length().await {
        println!("ERROR: the tests need frames of one length; run Godot with `--fixed-fps 60`");
        return tree.quit_ex().exit_code(1).done();
    }

    let mut failed = 0;
    for case in &cases {
        println!("run {}", case.name());
        let problems = run_one(case, &tree, &frames, &log).await;
        for problem in &problems {
            println!("  - {problem}");
        }
        failed += usize::from(!problems.is_empty());
        println!(
            "test {} ... {}",
            case.name(),
            if problems.is_empty() { "ok" } else { "FAILED" }
        );
    }
    if cases.is_empty() {
        println!("ERROR: no test was executed, because none matches `{filter}`");
    }
    println!("{} passed, {failed} failed", cases.len() - failed);
    tree.quit_ex()
        .exit_code((failed > 0 || cases.is_empty()).into())
        .done();
}

/// Returns why the test failed, if it did.
async fn run_one(
    case: &TestCase,
    tree: &Gd<SceneTree>,
    frames: &Rc<Frames>,
    log: &Rc<Log>,
) -> Vec<String> {
    let _watchdog = Watchdog::start(case.name(), case.timeout);
    let (mut tree, mut engine) = (tree.clone(), Engine::singleton());
    let mut viewport = tree.get_root().expect("a running tree has a root");
    let app = fresh_app(&mut viewport);
    let (residents, orphans) = (viewport.get_children(), orphan_count());
    let (time_scale, tick_rate) = (
        engine.get_time_scale(),
        engine.get_physics_ticks_per_second(),
    );
    let mut root = Node::new_alloc();
    root.set_name("Test");
    viewport.add_child(&root);
    tree.set_current_scene(&root);

    let context = TestContext {
        app,
        root,
        tree: tree.clone(),
        frames: frames.clone(),
        log: log.clone(),
    };
    let mut problems = Vec::from_iter(drive(case, context).await.err());

    hold_app_back();
    tree.set_pause(false);
    // The first round finishes a frame or a scene change that the test left half done.
    for _ in 0..2 {
        let guests = viewport.get_children();
        for mut guest in guests.iter_shared().filter(|it| !residents.contains(it)) {
            guest.queue_free();
        }
        frames.settle(tick_rate).await;
    }
    engine.set_time_scale(time_scale);

    let unexpected = log.take(|entry| entry.is_problem);
    problems.extend(unexpected.iter().map(|text| format!("unexpected {text}")));
    log.take(|_| true);
    if orphan_count() > orphans {
        problems.push(format!(
            "leaked {} node(s) outside the tree",
            orphan_count() - orphans
        ));
    }
    problems
}

async fn drive(case: &TestCase, context: TestContext) -> Result<(), String> {
    let (mut test, start) = ((case.run)(context), Instant::now());
    poll_fn(
        |waker| match catch_unwind(AssertUnwindSafe(|| test.as_mut().poll(waker))) {
            Err(payload) => Poll::Ready(Err(format!("panicked: {}", panic_message(&*payload)))),
            Ok(_) if start.elapsed() > case.timeout => {
                Poll::Ready(Err(format!("timed out after {:?}", case.timeout)))
            }
            Ok(progress) => progress.map(Ok),
        },
    )
    .await
}

/// The autoload's node is kept from test to test, because scripts know it as a global.
fn fresh_app(viewport: &mut Node) -> Gd<BevyApp> {
    if BevyApp::try_singleton().is_none() {
        let mut app = BevyApp::new_alloc();
        app.set_name(BevyApp::SINGLETON_NAME);
        viewport.add_child(&app);
    }
    let mut app = hold_app_back().expect("it was just added");
    app.set_process(true);
    app.set_physics_process(true);
    // A panic then fails the test by its error message, and does not quit Godot.
    if app.get_signal_connection_list("panicked").is_empty() {
        app.signals().panicked().connect(|_| {});
    }
    app
}

/// Ends the autoload's app, and keeps the next one from starting.
fn hold_app_back() -> Option<Gd<BevyApp>> {
    let mut app = BevyApp::try_singleton()?;
    BevyApp::restart(&app).expect("tests run between the app's schedules");
    app.set_process(false);
    app.set_physics_process(false);
    Some(app)
}

fn orphan_count() -> f64 {
    Performance::singleton().get_monitor(Monitor::OBJECT_ORPHAN_NODE_COUNT)
}
