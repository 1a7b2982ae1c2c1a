//! Waiting for frames, and choosing how many physics steps one has.

use std::{cell::Cell, future::poll_fn, task::Poll};

use godot::{classes::Engine, prelude::*};

/// Counts what the runner has seen. It polls the test after each count.
#[derive(Default)]
pub(crate) struct Frames {
    pub rendered: Cell<u64>,
    pub stepped: Cell<u64>,
    /// Seconds, before `time_scale`. With `--fixed-fps` it is the same for every frame.
    pub frame_length: Cell<f64>,
    /// While the tick rate is being steered: the rate and jitter fix to go back to.
    usual: Cell<Option<(i32, f64)>>,
}

impl Frames {
    pub async fn physics_step(&self) {
        next(&self.stepped).await;
    }

    pub async fn frame(&self) {
        match self.usual.get() {
            Some(_) => self.frame_with_steps(1).await,
            None => next(&self.rendered).await,
        }
    }

    /// Godot takes as many steps as fit into the time that is due, so this picks a tick rate at
    /// which exactly `steps` do.
    pub async fn frame_with_steps(&self, steps: u32) {
        let mut engine = Engine::singleton();
        assert!(
            !engine.is_in_physics_frame(),
            "await `frame` first: this one has begun"
        );
        let current_rate = engine.get_physics_ticks_per_second();
        let usual = self
            .usual
            .get()
            .unwrap_or((current_rate, engine.get_physics_jitter_fix()));
        let length = self.frame_length.get();
        let left_over = engine.get_physics_interpolation_fraction() / f64::from(current_rate);
        let Some(rate) = tick_rate(steps, length, left_over) else {
            panic!("Godot steps physics at least once a second, so it cannot wait any longer");
        };
        self.usual.set(Some(usual));
        engine.set_physics_jitter_fix(0.0);
        engine.set_physics_ticks_per_second(rate);

        let before = self.stepped.get();
        next(&self.rendered).await;
        let taken = self.stepped.get() - before;
        assert!(
            taken == u64::from(steps),
            "the frame had {taken} physics steps, not {steps}; is Godot running with `--fixed-fps`?"
        );
        if steps == 1 && rate == length.recip().round() as i32 {
            self.usual.set(None);
            engine.set_physics_ticks_per_second(usual.0);
            engine.set_physics_jitter_fix(usual.1);
        }
    }

    /// Uses up the time that frames without a step have left over.
    pub async fn settle(&self) {
        self.frame().await;
        while self.usual.get().is_some() {
            self.frame().await;
        }
    }
}

async fn next(counter: &Cell<u64>) {
    let start = counter.get();
    poll_fn(|_| {
        if counter.get() > start {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

/// A rate at which a frame has `steps` steps, clear of rounding: the one at which they fill the
/// frame if that will do, or else the one that leaves the least time over.
fn tick_rate(steps: u32, frame_length: f64, left_over: f64) -> Option<i32> {
    const MARGIN: f64 = 1e-3;
    let (steps, due) = (f64::from(steps), frame_length + left_over);
    let natural = (steps / frame_length).round();
    let lowest = ((steps + 2.0 * MARGIN) / due).ceil();
    let fits = |rate: &f64| (steps + MARGIN..steps + 1.0 - MARGIN).contains(&(due * rate));
    [natural, lowest]
        .into_iter()
        .find(fits)
        .map(|rate| rate as i32)
}
