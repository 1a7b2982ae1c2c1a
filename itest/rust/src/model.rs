//! Plays small random games twice: through Bevy, and straight on the nodes of an excluded twin.
//! Places must agree, and collisions must be those that the twin's geometry gives.

mod actions;
mod game;
mod members;
mod overlaps;
mod script;

use std::{cell::RefCell, rc::Rc};

use bevy::{ecs::schedule::ScheduleLabel, math::Affine3A};
use godot_bevy::{EndOfStep, transform::write_transforms};
use proptest::strategy::Strategy;

use crate::{
    support::*,
    transforms::{affine, global_in_godot},
};
use game::Game;
use script::{Frame, Phase, Script};

type Shared = Rc<RefCell<Game>>;

#[godot_test(timeout = 3600)]
async fn a_game_agrees_with_its_twin(test: TestContext) {
    play_many(&test, script::script()).await;
}

#[godot_test(timeout = 3600)]
async fn a_game_of_collisions_agrees_with_its_twin(test: TestContext) {
    let [starts, _] = play_many(&test, script::collision_script()).await;
    assert!(starts > 500, "only {starts} collisions had to start");
}

#[godot_test(timeout = 3600)]
async fn a_game_of_collisions_with_baked_entities_agrees_with_its_twin(test: TestContext) {
    let [_, starts] = play_many(&test, script::crowd_script()).await;
    assert!(starts > 2000, "only {starts} collisions had to start");
}

/// Returns how many starts of collisions were demanded: between nodes, and with baked entities.
async fn play_many(test: &TestContext, scripts: impl Strategy<Value = Script>) -> [usize; 2] {
    let mut starts = [0; 2];
    check_model(scripts, async |script| {
        let outcome = play(test, script).await;
        test.tree().set_pause(false);
        BevyApp::restart(&test.app()).unwrap();
        test.root().get_children().iter_shared().for_each(Gd::free);
        outcome.map(|it| starts = [starts[0] + it[0], starts[1] + it[1]])
    })
    .await;
    starts
}

async fn play(test: &TestContext, script: &Script) -> Result<[usize; 2], String> {
    let game = Rc::new(RefCell::new(Game::new(test, &script.nodes)));
    test.start(|app| build(app, script, game.clone()));
    add_driver(test, &game);
    for spec in &script.members {
        let Game { members, pairs, .. } = &mut *game.borrow_mut();
        test.world(|world| members.spawn(spec, pairs, world));
    }
    test.frame_with_steps(1).await;
    for (number, frame) in script.frames.iter().enumerate() {
        test.tree().set_pause(frame.is_paused);
        game.borrow_mut().begin_frame(frame);
        test.frame_with_steps(frame.steps).await;
        let outcome = test.world(|world| game.borrow_mut().end_frame(world));
        outcome.map_err(|fault| format!("frame {number}: {fault}"))?;
    }
    // The last edits of scripts are checked in the next `First`.
    test.tree().set_pause(false);
    game.borrow_mut().begin_frame(&Frame::default());
    test.frame_with_steps(1).await;
    test.world(|world| game.borrow_mut().end_frame(world))?;

    test.root().get_children().iter_shared().for_each(Gd::free);
    test.frame_with_steps(0).await;
    let Game {
        pairs,
        overlaps,
        members,
        ..
    } = &mut *game.borrow_mut();
    test.world(|world| overlaps.check_all_ended(pairs, world))?;
    let heard = std::mem::take(&mut overlaps.foreign);
    test.world(|world| members.check_all_ended(heard, pairs, world))?;
    Ok([overlaps.demanded, members.demanded])
}

fn build(app: &mut App, script: &Script, game: Shared) {
    app.add_plugins(GodotDefaultPlugins);
    game.borrow().overlaps.listen(app);
    if script.has_child_of {
        app.add_plugins(MirrorChildOfPlugin);
    }
    if script.has_bevy_plugin {
        app.add_plugins(TransformPlugin);
    }
    let act = |phase| {
        move |world: &mut World| {
            let game = world.non_send::<Shared>().clone();
            game.borrow_mut().run_systems(phase, world);
        }
    };
    app.insert_non_send(game)
        .add_observer(members::count_forms)
        .add_node_initializer(|node: Gd<Node>, entity| {
            if node.has_meta("mode") {
                entity.insert(game::MODES[node.get_meta("mode").to::<u8>() as usize]);
            }
        })
        .add_systems(EndOfStep, |world: &mut World| {
            let game = world.non_send::<Shared>().clone();
            game.borrow_mut().before_physics(world);
        })
        .add_systems(First, act(Phase::First).after(SceneTreeSet::Apply))
        .add_systems(
            PostUpdate,
            act(Phase::PostUpdate).before(TransformSyncSet::Write),
        );
    for (schedule, phase) in [
        (PreUpdate.intern(), Phase::PreUpdate),
        (FixedUpdate.intern(), Phase::FixedUpdate),
        (FixedLast.intern(), Phase::FixedLast),
        (Update.intern(), Phase::Update),
        (Last.intern(), Phase::Last),
    ] {
        app.add_systems(schedule, act(phase));
    }
}

/// A script that runs after the app, paused or not.
fn add_driver(test: &TestContext, game: &Shared) {
    let mut driver = test.add_script(
        "
        extends Node
        var before_step: Callable
        var step: Callable
        var frame: Callable
        func _ready():
            process_mode = PROCESS_MODE_ALWAYS
            get_tree().physics_frame.connect(_before_step)
        func _before_step(): before_step.call(get_physics_process_delta_time())
        func _physics_process(delta): step.call(delta)
        func _process(delta): frame.call(delta)
        ",
    );
    let callbacks: [(_, fn(&mut Game, f32)); 3] = [
        ("before_step", Game::begin_step),
        ("step", Game::end_step),
        ("frame", |game, _| game.run_scripts(Phase::Process)),
    ];
    for (name, callback) in callbacks {
        let game = game.clone();
        let call = Callable::from_fn(name, move |it| callback(&mut game.borrow_mut(), it[0].to()));
        driver.set(name, &call.to_variant());
    }
}
