//! The editor's half: a tab in each debugger session.
//!
//! The tabs are made of Godot's own controls. Their signals only note [`Gesture`]s, which are dealt
//! with once a frame, so no handler runs in the middle of a refresh.

mod details_pane;
mod field_editor;
mod tab;
mod tree_pane;

use std::{cell::RefCell, collections::BTreeMap, mem::take, rc::Rc};

use godot::{
    classes::{EditorDebuggerPlugin, EditorPlugin, IEditorDebuggerPlugin, IEditorPlugin},
    prelude::*,
};
use tab::Tab;

use crate::protocol::{self, CAPTURE, Edit, REPLY};

/// Adds the Bevy tab to the debugger.
#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorPlugin)]
struct BevyInspectorPlugin {
    base: Base<EditorPlugin>,
    debugger: Option<Gd<BevyDebuggerPlugin>>,
}

#[godot_api]
impl IEditorPlugin for BevyInspectorPlugin {
    fn enter_tree(&mut self) {
        let debugger = BevyDebuggerPlugin::new_gd();
        self.base_mut().add_debugger_plugin(&debugger);
        self.debugger = Some(debugger);
    }

    fn process(&mut self, _delta: f64) {
        if let Some(debugger) = &mut self.debugger {
            debugger.bind_mut().tabs.values_mut().for_each(Tab::update);
        }
    }

    fn exit_tree(&mut self) {
        if let Some(mut debugger) = self.debugger.take() {
            let tabs = take(&mut debugger.bind_mut().tabs);
            self.base_mut().remove_debugger_plugin(&debugger);
            tabs.into_values().for_each(Tab::free);
        }
    }
}

/// Carries the Bevy tab's messages.
#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorDebuggerPlugin)]
struct BevyDebuggerPlugin {
    base: Base<EditorDebuggerPlugin>,
    tabs: BTreeMap<i32, Tab>,
}

#[godot_api]
impl IEditorDebuggerPlugin for BevyDebuggerPlugin {
    fn setup_session(&mut self, session_id: i32) {
        let session = self.base().get_session(session_id);
        self.tabs
            .extend(session.map(|it| (session_id, Tab::new(it))));
    }

    fn has_capture(&self, capture: GString) -> bool {
        capture == CAPTURE
    }

    fn capture(&mut self, message: GString, data: VarArray, session_id: i32) -> bool {
        let tab = self.tabs.get_mut(&session_id).filter(|_| message == REPLY);
        tab.map(|tab| tab.receive(protocol::decode(&data)))
            .is_some()
    }
}

/// Something that the user, or the session, has done.
enum Gesture {
    Restarted,
    ChoseApp(i32),
    Searched(String),
    /// A tree item, by its instance id.
    Chose(InstanceId),
    Folded(InstanceId),
    Edited(Edit),
}

#[derive(Clone, Default)]
struct Gestures(Rc<RefCell<Vec<Gesture>>>);

impl Gestures {
    /// Notes what `make` finds in the arguments of each emission.
    fn on(
        &self,
        source: &mut Object,
        signal: &'static str,
        mut make: impl FnMut(&[&Variant]) -> Option<Gesture> + 'static,
    ) -> Callable {
        let gestures = self.clone();
        let note = Callable::from_fn(signal, move |arguments| {
            let gesture = make(arguments);
            gestures.0.borrow_mut().extend(gesture);
        });
        // gdext's own `connect` would warn at each reload of connections that the tabs end themselves.
        source.call("connect", vslice![signal, note]);
        note
    }
}
