//! Godot's debugger channel, which all the apps of a game share.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
};

use bevy_ecs::prelude::*;
use godot::{classes::EngineDebugger, prelude::*};
use godot_bevy_core::report;

use super::Mailbox;
use crate::protocol::{self, CAPTURE, REPLY, Reply, Request};

/// One app's place on the channel.
pub(super) struct Line {
    app: InstanceId,
    exchange: Rc<Exchange>,
}

/// The capture is registered for as long as this lives.
struct Exchange(RefCell<Vec<(InstanceId, Mailbox)>>);

thread_local! {
    static EXCHANGE: RefCell<Weak<Exchange>> = const { RefCell::new(Weak::new()) };
}

impl Line {
    pub fn open(app: InstanceId, mailbox: Mailbox) -> Self {
        let exchange = EXCHANGE.with_borrow(Weak::upgrade);
        let exchange = exchange.unwrap_or_else(Exchange::register);
        exchange.0.borrow_mut().push((app, mailbox));
        Self { app, exchange }
    }

    /// Whether no other app was there when this one was built.
    pub fn is_alone(&self) -> bool {
        self.exchange.0.borrow().len() == 1
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let mut apps = self.exchange.0.borrow_mut();
        apps.retain(|(app, _)| *app != self.app);
    }
}

impl Exchange {
    fn register() -> Rc<Self> {
        let exchange = Rc::new(Self(RefCell::default()));
        EXCHANGE.set(Rc::downgrade(&exchange));
        let capture = Callable::from_fn("bevy_inspector", |arguments| {
            let data = arguments.get(1).and_then(|it| it.try_to().ok());
            let request = data.and_then(|data| protocol::decode(&data));
            match (EXCHANGE.with_borrow(Weak::upgrade), request) {
                (Some(exchange), Some(request)) => exchange.route(request),
                _ => report::warn(
                    "the editor has another version of the Bevy inspector; restart the editor",
                ),
            }
            true
        });
        EngineDebugger::singleton().register_message_capture(CAPTURE, &capture);
        exchange
    }

    fn route(&self, mut request: Request) {
        let apps = self.0.borrow();
        let wanted = (apps.iter()).find(|(app, _)| Some(app.to_i64()) == request.view.app);
        if wanted.is_none() {
            // Another app's entity ids mean other entities.
            request.view.selected = None;
            for edit in &mut request.edits {
                edit.place.entity = Entity::PLACEHOLDER.to_bits();
            }
        }
        if let Some((_, mailbox)) = wanted.or(apps.first()) {
            mailbox.post(request);
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        EXCHANGE.take();
        EngineDebugger::singleton().unregister_message_capture(CAPTURE);
    }
}

pub(super) fn send_reply(line: NonSend<Line>, mailbox: NonSend<Mailbox>) {
    let Some(reply) = mailbox.take_reply() else {
        return;
    };
    let apps = line.exchange.0.borrow();
    let named = |&(app, _): &(InstanceId, _)| (app.to_i64(), report::describe_id(app));
    let reply = Reply {
        apps: apps.iter().map(named).collect(),
        app: Some(line.app.to_i64()),
        ..reply
    };
    EngineDebugger::singleton().send_message(REPLY, &protocol::encode(&reply));
}
