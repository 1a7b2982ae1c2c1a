//! Waiting for frames, and choosing how many physics steps one has.

use std::{cell::Cell, future::poll_fn, task::Poll, thread, time::Duration};

use godot::{classes::Engine, prelude::*};

/// Counts what the runner has seen. It polls the test after each count.
#[derive(Default)]
pub(crate) struct Frames {
    rendered: Cell<u64>,
    stepped: Cell<u64>,
    /// Seconds, before `time_scale`. With `--fixed-fps` it is the same for every frame.
    frame_length: Cell<f64>,
    last_delta: Cell<f64>,
    /// Seconds that have passed, but that no physics step has covered.
    left_over: Cell<f64>,
    /// The tick rate with which the current frame began.
    opening_rate: Cell<i32>,
    /// While the tick rate is being steered: the rate to go back to.
    usual_rate: Cell<Option<i32>>,
}

impl Frames {
    pub fn begin(&self) {
        let mut engine = Engine::singleton();
        // It moves steps from frame to frame, and at a fixed frame rate there is no jitter to fix.
        engine.set_physics_jitter_fix(0.0);
        self.opening_rate.set(engine.get_physics_ticks_per_second());
    }

    pub fn count_step(&self) {
        self.stepped.update(|count| count + 1);
    }

    pub fn count_frame(&self, delta: f64, resume: impl FnOnce()) {
        let engine = Engine::singleton();
        if self.rendered.replace(self.rendered.get() + 1) == 0 {
            self.frame_length
                .set((engine.get_time_scale() / delta).round().recip());
        }
        self.last_delta.set(delta);
        let fraction = engine.get_physics_interpolation_fraction();
        self.left_over
            .set(fraction / f64::from(self.opening_rate.get()));
        resume();
        self.opening_rate.set(engine.get_physics_ticks_per_second());
    }

    /// Godot does not tell of `--fixed-fps`, but with it a slow frame is as long as a quick one.
    pub async fn have_fixed_length(&self) -> bool {
        let mut deltas = [0.0; 2];
        self.frame().await;
        for (delta, pause) in deltas.iter_mut().zip([0, 50]) {
            thread::sleep(Duration::from_millis(pause));
            self.frame().await;
            *delta = self.last_delta.get();
        }
        deltas[0].to_bits() == deltas[1].to_bits()
    }

    pub async fn physics_step(&self) {
        next(&self.stepped).await;
    }

    pub async fn frame(&self) {
        match self.usual_rate.get() {
            Some(_) if !Engine::singleton().is_in_physics_frame() => self.frame_with_steps(1).await,
            _ => next(&self.rendered).await,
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
        let length = self.frame_length.get();
        let Some(rate) = tick_rate(steps, length, self.left_over.get()) else {
            panic!("Godot steps physics at least once a second, so it cannot wait any longer");
        };
        let usual_rate = self
            .usual_rate
            .get()
            .unwrap_or(engine.get_physics_ticks_per_second());
        self.usual_rate.set(Some(usual_rate));
        engine.set_physics_ticks_per_second(rate);

        let before = self.stepped.get();
        next(&self.rendered).await;
        let taken = self.stepped.get() - before;
        assert!(
            taken == u64::from(steps),
            "the frame had {taken} physics steps, not {steps}"
        );
        if steps == 1 && rate == length.recip().round() as i32 {
            self.usual_rate.set(None);
            engine.set_physics_ticks_per_second(usual_rate);
        }
    }

    /// Finishes the current frame, uses up the time that is left over, and returns to `rate`.
    pub async fn settle(&self, rate: i32) {
        next(&self.rendered).await;
        self.usual_rate.set(Some(rate));
        while self.usual_rate.get().is_some() {
            self.frame_with_steps(1).await;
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
