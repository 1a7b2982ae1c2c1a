//! Sending from Rust.

use std::{
    any::type_name,
    mem::{replace, swap, take},
    sync::Arc,
};

use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{BevyApp, GodotNodeHandle, Timeline, report};
// Under contention it backs off, where the standard one hands the lock over for each event.
use parking_lot::{Mutex, MutexGuard};

use crate::{
    BridgedEvent, MakeEvent,
    delivery::{Aimed, Delivery, Plain},
    queue::Queue,
    script::Bridge,
};

/// Sends `event` to the observers of `app`, and returns whether it was accepted.
///
/// It arrives in the app's next `First`, or in its first one if the app has not started. Off the
/// main thread, use a [`GodotEventSender`].
#[inline]
pub fn send_event(app: &Gd<BevyApp>, event: impl BridgedEvent) -> bool {
    BevyApp::with_event_handler_of(app, |bridge: &Bridge| bridge.sender.send(event).is_ok())
}

/// Adds [`send_event`] to `BevyApp` as a method. The function is faster, since it takes no bind.
pub trait BevyAppEventExt {
    /// Sends `event` to this app's observers, and returns whether it was accepted.
    fn send_event(&self, event: impl BridgedEvent) -> bool;
}

impl BevyAppEventExt for BevyApp {
    #[inline]
    fn send_event(&self, event: impl BridgedEvent) -> bool {
        self.with_event_handler(|bridge: &Bridge| bridge.sender.send(event).is_ok())
    }
}

/// Sends events to one app from any thread. Clone this resource to take it along.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_event_bridge::prelude::*;
/// #[derive(Event)]
/// struct PathFound(Vec<u32>);
///
/// fn find_path(sender: Res<GodotEventSender>) {
///     let sender = sender.clone();
///     std::thread::spawn(move || sender.send(PathFound(vec![3, 1, 4])));
/// }
/// ```
#[derive(Resource, Clone)]
pub struct GodotEventSender {
    channel: Arc<Mutex<Channel>>,
    pub(crate) timeline: Timeline,
}

struct Channel {
    queue: Queue,
    limit: usize,
    /// Whether a refusal has been reported since the last drain.
    has_overflowed: bool,
    is_closed: bool,
}

/// Why an event was not queued.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The queue is at its limit until the next frame.
    #[error(
        "the event queue is full with {limit} events; send fewer in a frame, \
         or raise the limit with `App::set_event_limit`"
    )]
    Full {
        /// How many events the queue holds.
        limit: usize,
    },
    /// The app has ended.
    #[error("the app has ended")]
    Closed,
}

impl GodotEventSender {
    /// How many events may wait for one drain, unless the app sets another limit.
    pub const DEFAULT_LIMIT: usize = 4_000_000;

    /// Queues `event` for the app's next `First`.
    ///
    /// The first event that a full queue refuses in a frame is also reported in the log.
    #[inline]
    pub fn send<E: BridgedEvent>(&self, event: E) -> Result<(), SendError> {
        self.queue(Plain(event))
    }

    /// Queues an event for the entity of `node`, which need not have one yet.
    ///
    /// `make` gets that entity when the event is delivered. If there is none by then, the event is
    /// dropped with a warning.
    #[inline]
    pub fn send_to<E: BridgedEvent + EntityEvent>(
        &self,
        node: GodotNodeHandle,
        make: impl MakeEvent<E>,
    ) -> Result<(), SendError> {
        self.queue(Aimed { node, make })
    }

    #[inline]
    pub(crate) fn queue<D: Delivery>(&self, delivery: D) -> Result<(), SendError> {
        let mut channel = self.lock();
        if channel.is_closed {
            return Err(SendError::Closed);
        }
        if channel.queue.len() >= channel.limit {
            return Err(refuse(channel, type_name::<D::Event>()));
        }
        channel.queue.push(delivery, self.timeline.now());
        Ok(())
    }

    pub(crate) fn set_limit(&self, limit: usize) {
        self.lock().limit = limit;
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, Channel> {
        self.channel.lock()
    }
}

#[cold]
fn refuse(mut channel: MutexGuard<Channel>, event: &str) -> SendError {
    let error = SendError::Full {
        limit: channel.limit,
    };
    let is_first = !replace(&mut channel.has_overflowed, true);
    // A script's logger may send an event.
    drop(channel);
    if is_first {
        report::error(format_args!("`{event}` was refused, because {error}"));
    }
    error
}

impl FromWorld for GodotEventSender {
    fn from_world(world: &mut World) -> Self {
        let sender = Self {
            timeline: world.get_resource_or_init::<Timeline>().clone(),
            channel: Arc::new(Mutex::new(Channel {
                queue: Queue::default(),
                limit: Self::DEFAULT_LIMIT,
                has_overflowed: false,
                is_closed: false,
            })),
        };
        world.insert_resource(Receiver(sender.clone()));
        sender
    }
}

/// Closes the channel when the world is dropped.
#[derive(Resource)]
struct Receiver(GodotEventSender);

impl Drop for Receiver {
    fn drop(&mut self) {
        let mut channel = self.0.lock();
        channel.is_closed = true;
        let undelivered = take(&mut channel.queue);
        // An event's own `Drop` may send.
        drop(channel);
        drop(undelivered);
    }
}

/// Swaps the queue for an empty one, so that what observers send waits for the next frame.
pub(crate) fn drain(world: &mut World, mut batch: Local<Queue>) {
    let mut channel = world.resource::<Receiver>().0.lock();
    if channel.queue.len() == 0 {
        return;
    }
    swap(&mut channel.queue, &mut batch);
    channel.has_overflowed = false;
    drop(channel);
    batch.trigger_all(world);
}
