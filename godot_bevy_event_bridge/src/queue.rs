//! Events of many types in one order, with no allocation per event.
//!
//! A channel carries one type, so it would need a box for each event. It also could not hand over
//! exactly the events that were sent before a drain began.

use std::{
    any::{Any, TypeId},
    collections::VecDeque,
};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use godot_bevy_core::{EventView, FrameProfile, Moment};

use crate::delivery::Delivery;

/// Each type has a lane of its own, and `runs` tells how to interleave them.
#[derive(Default)]
pub(crate) struct Queue {
    lanes: Vec<Box<dyn Lane>>,
    lane_of: HashMap<TypeId, usize>,
    runs: Vec<Run>,
    len: usize,
}

/// Consecutive events of one type, with no change of the tree between them.
struct Run {
    moment: Moment,
    event: TypeId,
    lane: usize,
    len: usize,
}

trait Lane: Any + Send + Sync {
    fn trigger(&mut self, run: &Run, world: &mut World, view: &mut EventView);
}

impl<E: Delivery> Lane for VecDeque<E> {
    fn trigger(&mut self, run: &Run, world: &mut World, view: &mut EventView) {
        for event in self.drain(..run.len) {
            event.deliver(world, view, run.moment);
            // As with `Commands::trigger`, the next observer sees this one's commands applied.
            world.flush();
        }
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn push<E: Delivery>(&mut self, event: E, moment: Moment) {
        let lane = match self.runs.last_mut() {
            Some(run) if run.event == TypeId::of::<E>() && run.moment == moment => {
                run.len += 1;
                run.lane
            }
            _ => self.start_run::<E>(moment),
        };
        let lane: &mut dyn Any = &mut *self.lanes[lane];
        let lane: &mut VecDeque<E> = lane.downcast_mut().expect("lanes are found by type");
        lane.push_back(event);
        self.len += 1;
    }

    /// Triggers every event, and keeps the memory for reuse.
    pub fn trigger_all(&mut self, world: &mut World) {
        FrameProfile::count_events(world, std::mem::take(&mut self.len));
        EventView::scope(world, |view, world| {
            for run in self.runs.drain(..) {
                self.lanes[run.lane].trigger(&run, world, view);
            }
        });
    }

    fn start_run<E: Delivery>(&mut self, moment: Moment) -> usize {
        let event = TypeId::of::<E>();
        let lane = *self.lane_of.entry(event).or_insert_with(|| {
            self.lanes.push(Box::new(VecDeque::<E>::new()));
            self.lanes.len() - 1
        });
        self.runs.push(Run {
            moment,
            event,
            lane,
            len: 1,
        });
        lane
    }
}
