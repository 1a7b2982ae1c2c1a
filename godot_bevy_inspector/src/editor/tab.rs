//! One session's tab: what it shows, and when it asks the game.

use std::{
    mem::take,
    time::{Duration, Instant},
};

use godot::{
    classes::{
        Control, EditorDebuggerSession, HBoxContainer, HSplitContainer, Label, LineEdit,
        OptionButton, VBoxContainer, control::SizeFlags, node::AutoTranslateMode,
        text_server::OverrunBehavior,
    },
    prelude::*,
};

use super::{Gesture, Gestures, details_pane::DetailsPane, tree_pane::TreePane};
use crate::protocol::{self, Edit, Folder, Key, REQUEST, Reply, Request, View};

/// The pause between a reply and the next request: with nothing to tell, and after a gesture.
const REFRESH: Duration = Duration::from_millis(250);
const RESPONSE: Duration = Duration::from_millis(30);
/// A request is lost if it arrives before the game has an app.
const TIMEOUT: Duration = Duration::from_secs(1);

const NOT_RUNNING: &str = "Run the game to see its entities.";
const NO_ANSWER: &str =
    "Waiting for the game. It needs `InspectorPlugin` or `GodotDefaultPlugins`.";
const BREAKPOINT: &str = "The game is stopped at a breakpoint. Edits apply when it continues.";
const OTHER_VERSION: &str = "The game has another version of the inspector. Restart the editor.";

pub(super) struct Tab {
    session: Gd<EditorDebuggerSession>,
    on_started: Callable,
    root: Gd<Control>,
    app_list: Gd<OptionButton>,
    status: Gd<Label>,
    tree: TreePane,
    details: DetailsPane,
    gestures: Gestures,
    apps: Vec<(i64, String)>,
    view: View,
    /// The view that the game was last asked for.
    asked: View,
    edits: Vec<Edit>,
    refusal: String,
    is_waiting: bool,
    last_message: Instant,
}

impl Tab {
    pub fn new(mut session: Gd<EditorDebuggerSession>) -> Self {
        let gestures = Gestures::default();
        let (tree, details) = (TreePane::new(&gestures), DetailsPane::new(&gestures));
        let mut app_list = OptionButton::new_alloc();
        app_list.hide();
        gestures.on(&mut app_list, "item_selected", |it| {
            Some(Gesture::ChoseApp(it.first()?.try_to().ok()?))
        });
        let mut search = LineEdit::new_alloc();
        search.set_name("Search");
        search.set_placeholder("Search by name, class or component");
        search.set_clear_button_enabled(true);
        search.set_h_size_flags(SizeFlags::EXPAND_FILL);
        gestures.on(&mut search, "text_changed", |it| {
            Some(Gesture::Searched(it.first()?.to_string()))
        });
        let mut status = Label::new_alloc();
        status.set_name("Status");
        status.set_text_overrun_behavior(OverrunBehavior::TRIM_ELLIPSIS);

        let mut bar = HBoxContainer::new_alloc();
        bar.add_child(&app_list);
        bar.add_child(&search);
        let mut left = VBoxContainer::new_alloc();
        left.set_h_size_flags(SizeFlags::EXPAND_FILL);
        left.add_child(&bar);
        left.add_child(tree.control());
        let mut panes = HSplitContainer::new_alloc();
        panes.set_v_size_flags(SizeFlags::EXPAND_FILL);
        panes.add_child(&left);
        panes.add_child(details.control());
        let mut root = VBoxContainer::new_alloc();
        root.set_name("Bevy");
        // An entity that is called "Scene" is not to be shown in the editor's language.
        root.set_auto_translate_mode(AutoTranslateMode::DISABLED);
        root.add_child(&panes);
        root.add_child(&status);
        session.add_session_tab(&root);

        Self {
            on_started: gestures.on(&mut session, "started", |_| Some(Gesture::Restarted)),
            session,
            root: root.upcast(),
            app_list,
            status,
            tree,
            details,
            gestures,
            apps: Vec::new(),
            view: first_view(None, String::new()),
            asked: View::default(),
            edits: Vec::new(),
            refusal: String::new(),
            is_waiting: false,
            last_message: Instant::now(),
        }
    }

    /// At once, because the library is about to be unloaded, and the signals lead into it.
    pub fn free(mut self) {
        self.session.disconnect("started", &self.on_started);
        if self.root.is_instance_valid() {
            self.root.free();
        }
    }

    pub fn update(&mut self) {
        if !self.root.is_instance_valid() {
            return;
        }
        self.follow_gestures();
        if !self.root.is_visible_in_tree() && self.edits.is_empty() {
            return;
        }
        let pause = match self.is_waiting {
            true => TIMEOUT,
            false if self.view != self.asked || !self.edits.is_empty() => RESPONSE,
            false => REFRESH,
        };
        if !self.session.is_active() {
            self.edits.clear();
            self.say(NOT_RUNNING, false);
        } else if self.session.is_breaked() {
            self.say(BREAKPOINT, false);
        } else if self.last_message.elapsed() >= pause {
            self.ask();
        }
    }

    pub fn receive(&mut self, reply: Option<Reply>) {
        // They name items, whose meanings this reply may change.
        self.follow_gestures();
        (self.is_waiting, self.last_message) = (false, Instant::now());
        let Some(reply) = reply else {
            return self.say(OTHER_VERSION, true);
        };
        if let Some(refusal) = reply.refusals.last() {
            self.refusal.clone_from(refusal);
        }
        self.say(&self.refusal.clone(), true);
        // It answers an older view, or shows values that an edit is about to change.
        if self.view != self.asked || !self.edits.is_empty() {
            return;
        }
        if self.view.app != reply.app {
            self.start_over(reply.app);
        }
        self.show_apps(reply.apps);
        self.tree.show(&reply.rows, &mut self.view);
        self.details.show(self.view.selected, reply.details);
    }

    fn ask(&mut self) {
        if self.is_waiting {
            self.say(NO_ANSWER, false);
        }
        self.asked = self.view.clone();
        let request = protocol::encode(&Request {
            view: self.view.clone(),
            edits: take(&mut self.edits),
        });
        self.session.send_message_ex(REQUEST).data(&request).done();
        (self.is_waiting, self.last_message) = (true, Instant::now());
    }

    fn follow_gestures(&mut self) {
        for gesture in self.gestures.0.take() {
            self.follow(gesture);
        }
    }

    fn follow(&mut self, gesture: Gesture) {
        self.refusal.clear();
        match gesture {
            Gesture::Restarted => {
                self.is_waiting = false;
                self.start_over(None);
            }
            Gesture::ChoseApp(index) => {
                self.start_over(self.apps.get(index as usize).map(|(id, _)| *id));
            }
            Gesture::Searched(text) => {
                self.view.search = text;
                self.view.open.insert(Key::Folder(Folder::Matches), 0);
            }
            Gesture::Chose(item) => self.tree.choose(item, &mut self.view),
            Gesture::Folded(item) => self.tree.fold(item, &mut self.view),
            Gesture::Edited(edit) => {
                // A drag makes an edit in every frame.
                (self.edits).retain(|it| (&it.place, it.axis) != (&edit.place, edit.axis));
                self.edits.push(edit);
            }
        }
    }

    /// Entity ids mean nothing in another world.
    fn start_over(&mut self, app: Option<i64>) {
        self.view = first_view(app, take(&mut self.view.search));
        self.tree.show(&[], &mut self.view);
        self.details.show(None, None);
        self.edits.clear();
    }

    fn show_apps(&mut self, apps: Vec<(i64, String)>) {
        if self.apps != apps {
            self.app_list.clear();
            apps.iter()
                .for_each(|(_, name)| self.app_list.add_item(name));
            self.app_list.set_visible(apps.len() > 1);
            self.apps = apps;
        }
        let shown = (self.apps.iter()).position(|(id, _)| Some(*id) == self.view.app);
        self.app_list.select(shown.map_or(-1, |it| it as i32));
    }

    fn say(&mut self, text: &str, is_error: bool) {
        if self.status.get_text() != text {
            let colour = if is_error {
                "error_color"
            } else {
                "font_color"
            };
            let colour = self
                .status
                .get_theme_color_ex(colour)
                .theme_type("Editor")
                .done();
            self.status.add_theme_color_override("font_color", colour);
            self.status.set_text(text);
        }
    }
}

fn first_view(app: Option<i64>, search: String) -> View {
    let open = [Folder::Nodes, Folder::Matches].map(|it| (Key::Folder(it), 0));
    View {
        app,
        search,
        open: open.into(),
        selected: None,
    }
}
