//! The game's half: answers the editor's requests from an app's world.

mod channel;
mod details;
mod editing;
mod listing;
mod monitors;
mod search;
mod text;
mod values;

use std::{cell::RefCell, mem::take, rc::Rc};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot::{
    classes::{EngineDebugger, Os},
    prelude::*,
};
use godot_bevy_core::GodotHost;

use crate::{
    InspectorSet,
    protocol::{Reply, Request},
};

pub(crate) fn is_debugged() -> bool {
    EngineDebugger::singleton().is_active() && Os::singleton().is_debug_build()
}

pub(crate) fn install(app: &mut App) {
    let mailbox = Mailbox::default();
    app.insert_non_send(mailbox.clone())
        .add_systems(First, serve.in_set(InspectorSet::Serve));
    if let Some(host) = app.world().get_non_send::<GodotHost>() {
        let line = channel::Line::open(host.node().instance_id(), mailbox);
        app.insert_non_send(line).add_systems(
            First,
            (channel::send_reply, monitors::update)
                .chain()
                .after(serve)
                .in_set(InspectorSet::Serve),
        );
        monitors::install(app);
    }
}

/// An app's requests and its answer to them.
#[derive(Clone, Default)]
pub struct Mailbox(Rc<RefCell<(Option<Request>, Option<Reply>)>>);

impl Mailbox {
    /// A newer view replaces one that is still waiting, but no edit is lost.
    pub fn post(&self, mut request: Request) {
        let (waiting, _) = &mut *self.0.borrow_mut();
        let earlier = waiting.take().map(|it| it.edits).unwrap_or_default();
        request.edits.splice(..0, earlier);
        *waiting = Some(request);
    }

    /// The answer to the last request, once a frame has run.
    pub fn take_reply(&self) -> Option<Reply> {
        self.0.borrow_mut().1.take()
    }
}

fn serve(world: &mut World) {
    let mailbox = world.non_send::<Mailbox>().clone();
    let Some(Request { view, edits }) = take(&mut mailbox.0.borrow_mut().0) else {
        return;
    };

    let refusals = edits.iter().filter_map(|edit| {
        let refusal = editing::apply(world, edit).err()?;
        Some(format!(
            "{} was not set: {refusal}.",
            editing::describe(world, &edit.place)
        ))
    });
    let refusals = refusals.collect();
    let selected = view.selected.and_then(Entity::try_from_bits);
    mailbox.0.borrow_mut().1 = Some(Reply {
        rows: listing::rows(world, &view),
        details: selected.and_then(|it| details::of(world, it)),
        refusals,
        ..Reply::default()
    });
}
