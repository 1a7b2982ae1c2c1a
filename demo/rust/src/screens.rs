//! The title, pause and game-over screens, whose layout and buttons are authored in the editor.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

pub fn plugin(app: &mut App) {
    app.init_state::<Screen>()
        .add_systems(OnEnter(Screen::Restarting), |mut commands: Commands| {
            commands.reload_scene();
        })
        .add_systems(
            Update,
            (
                bind_layers,
                connect_buttons,
                toggle_pause.run_if(action_just_pressed("pause")),
            ),
        )
        .add_systems(Startup, pause(true))
        .add_systems(OnEnter(Screen::Playing), pause(false))
        .add_systems(OnExit(Screen::Playing), pause(true))
        .add_observer(|to: On<GoTo>, mut next: ResMut<NextState<Screen>>| next.set(to.0))
        .add_observer(play_after_restart);
}

#[derive(States, GodotConvert, Var, Export, Default, Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[godot(via = GString)]
pub enum Screen {
    #[default]
    Title,
    Playing,
    Paused,
    GameOver,
    Restarting,
}

#[derive(Event)]
pub struct GoTo(pub Screen);

/// A control that is visible on one screen.
#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Control, class_name = ScreenLayer)]
struct ShownOn {
    #[gdbevy(export)]
    screen: Screen,
}

/// A button that leads to a screen.
#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Button, class_name = ScreenButton)]
struct LeadsTo {
    #[gdbevy(export)]
    screen: Screen,
}

fn bind_layers(mut commands: Commands, layers: Query<(Entity, &ShownOn), Added<ShownOn>>) {
    for (layer, &ShownOn { screen }) in &layers {
        commands
            .entity(layer)
            .bind_resource("visible", move |now: &State<Screen>| *now == screen);
    }
}

fn connect_buttons(
    signals: GodotSignals,
    buttons: Query<(&GodotNodeHandle, &LeadsTo), Added<LeadsTo>>,
) {
    for (&button, &LeadsTo { screen }) in &buttons {
        signals.connect(button, "pressed", move |_| Some(GoTo(screen)));
    }
}

fn toggle_pause(screen: Res<State<Screen>>, mut commands: Commands) {
    match screen.get() {
        Screen::Playing => commands.trigger(GoTo(Screen::Paused)),
        Screen::Paused => commands.trigger(GoTo(Screen::Playing)),
        _ => {}
    }
}

fn pause(is_paused: bool) -> impl Fn(Commands) {
    move |mut commands| commands.set_tree_paused(is_paused)
}

fn play_after_restart(
    _: On<CurrentSceneReady>,
    screen: Res<State<Screen>>,
    mut commands: Commands,
) {
    if *screen == Screen::Restarting {
        commands.trigger(GoTo(Screen::Playing));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn screen_after_pause_key(app: &mut App) -> Screen {
        let mut actions = app.world_mut().resource_mut::<GodotActions>();
        actions.press("pause");
        actions.release("pause");
        play(app, 0.1);
        *app.world().resource::<State<Screen>>().get()
    }

    #[test]
    fn the_pause_key_works_only_during_a_round() {
        let mut app = game();
        assert_eq!(screen_after_pause_key(&mut app), Screen::Title);
        app.world_mut().trigger(GoTo(Screen::Playing));
        assert_eq!(screen_after_pause_key(&mut app), Screen::Paused);
        assert_eq!(screen_after_pause_key(&mut app), Screen::Playing);
    }
}
