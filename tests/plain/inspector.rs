//! What the inspector lists, shows and refuses.

use std::time::Duration;

use bevy::{ecs::entity_disabling::Disabled, prelude::*};
use godot_bevy::{
    inspector::{Mailbox, protocol::*},
    prelude::*,
};

#[derive(Component, Reflect, Default, Debug, PartialEq, Clone)]
struct Unit {
    small: u8,
    id: u64,
    speed: f32,
    is_awake: bool,
    title: String,
    mood: Mood,
    pose: Pose,
    rest: Duration,
    scores: Vec<i32>,
}

#[derive(Reflect, Default, Debug, PartialEq, Clone)]
enum Mood {
    #[default]
    Calm,
    Angry,
    Hunting(u32),
}

#[derive(Reflect, Default, Debug, PartialEq, Clone)]
struct Pose {
    place: Vec3,
    turn: Quat,
}

#[derive(Component, Reflect)]
#[component(immutable)]
struct Badge(u32);

#[derive(Component)]
struct Secret(#[expect(dead_code, reason = "it is only looked at")] u32);

#[derive(Resource, Reflect)]
struct Score(i32);

fn app() -> App {
    let mut app = App::new();
    app.add_plugins(InspectorPlugin);
    app
}

fn ask(app: &mut App, view: View, edits: Vec<Edit>) -> Reply {
    let mailbox = app.world().non_send::<Mailbox>().clone();
    mailbox.post(Request { view, edits });
    app.update();
    mailbox.take_reply().unwrap()
}

fn open(app: &mut App, search: &str, keys: &[(Key, usize)]) -> Vec<Row> {
    let (search, open) = (search.into(), keys.iter().copied().collect());
    ask(
        app,
        View {
            search,
            open,
            ..default()
        },
        Vec::new(),
    )
    .rows
}

fn components(app: &mut App, entity: Entity) -> Vec<ComponentView> {
    let selected = Some(entity.to_bits());
    ask(
        app,
        View {
            selected,
            ..default()
        },
        Vec::new(),
    )
    .details
    .unwrap()
    .components
}

/// Returns the refusal, if there is one.
fn edit<C: Component>(
    app: &mut App,
    entity: Entity,
    path: &str,
    axis: Option<usize>,
    value: Value,
) -> Option<String> {
    let step = |it: &str| match it.strip_prefix('#') {
        Some(index) => Step::Element(index.parse().unwrap()),
        None => it
            .parse()
            .map_or_else(|_| Step::Field(it.into()), Step::Position),
    };
    let place = Place {
        entity: entity.to_bits(),
        component: app.world_mut().register_component::<C>().index(),
        path: path.split('.').map(step).collect(),
    };
    ask(app, View::default(), vec![Edit { place, axis, value }])
        .refusals
        .pop()
}

fn choice(chosen: usize) -> Value {
    Value::Choice {
        variants: Vec::new(),
        chosen,
    }
}

fn names(row: &Row) -> Vec<&str> {
    row.children.iter().map(|it| it.name.as_str()).collect()
}

#[test]
fn every_kind_of_field_can_be_edited_exactly() {
    let mut app = app();
    let pose = Pose {
        place: Vec3::new(0.1234567, 2.0, 3.0),
        turn: Quat::from_rotation_x(0.5),
    };
    let entity = app
        .world_mut()
        .spawn(Unit {
            pose,
            scores: vec![1, 2],
            ..default()
        })
        .id();
    for (path, axis, value) in [
        ("small", None, Value::Int(255)),
        ("id", None, Value::Digits(" 18446744073709551615".into())),
        ("speed", None, Value::Float(2.5)),
        ("is_awake", None, Value::Bool(true)),
        ("title", None, Value::Text("[b]Zoë".into())),
        ("mood", None, choice(1)),
        ("pose.place", Some(1), Value::Vector(vec![0.0, -4.0, 0.0])),
        ("pose.turn", Some(0), Value::Rotation([100.0, 90.0, 0.0])),
        ("rest", None, Value::Float(1.5)),
        ("scores.#1", None, Value::Int(-9)),
    ] {
        assert_eq!(edit::<Unit>(&mut app, entity, path, axis, value), None);
    }
    let unit = app.world().get::<Unit>(entity).unwrap().clone();
    let turn =
        Quat::from_rotation_y(90_f32.to_radians()) * Quat::from_rotation_x(100_f32.to_radians());
    assert!(unit.pose.turn.abs_diff_eq(turn, 1e-6));
    let expected = Unit {
        small: 255,
        id: u64::MAX,
        speed: 2.5,
        is_awake: true,
        title: "[b]Zoë".into(),
        mood: Mood::Angry,
        pose: Pose {
            place: Vec3::new(0.1234567, -4.0, 3.0),
            turn: unit.pose.turn,
        },
        rest: Duration::from_millis(1500),
        scores: vec![1, -9],
    };
    assert_eq!(unit, expected);
    let shown = components(&mut app, entity).remove(0).fields;
    assert_eq!(shown[1].value, Value::Digits(u64::MAX.to_string()));
}

#[test]
fn a_bad_edit_is_refused_with_its_reason_and_changes_nothing() {
    let mut app = app();
    let entity = app.world_mut().spawn((Unit::default(), Badge(1))).id();
    let changed = |app: &App| {
        app.world()
            .entity(entity)
            .get_ref::<Unit>()
            .unwrap()
            .last_changed()
    };
    let before = changed(&app);
    for (path, axis, value, reason) in [
        (
            "small",
            None,
            Value::Int(256),
            "`Unit.small` was not set: 256 is out of range for `u8`.",
        ),
        (
            "id",
            None,
            Value::Digits("-1".into()),
            "-1 is out of range for `u64`",
        ),
        ("id", None, Value::Digits("1.5".into()), "not a `u64`"),
        (
            "speed",
            None,
            Value::Float(1e300),
            "1e300 is out of range for `f32`",
        ),
        ("speed", None, Value::Float(f64::NAN), "NaN is out of range"),
        ("speed", None, Value::Text("fast".into()), "not a `f32`"),
        (
            "rest",
            None,
            Value::Float(-1.0),
            "out of range for `Duration`",
        ),
        ("mood", None, choice(2), "`Hunting` has fields"),
        ("mood", None, choice(3), "out of range"),
        ("pose", None, Value::Int(1), "not a `Pose`"),
        ("pose.place", None, Value::Vector(vec![1.0]), "not a `Vec3`"),
        ("scores.#0", None, Value::Int(1), "no such field"),
    ] {
        let refusal = edit::<Unit>(&mut app, entity, path, axis, value).unwrap();
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert_eq!(changed(&app), before);
    assert_eq!(app.world().get(entity), Some(&Unit::default()));
    assert_eq!(
        edit::<Unit>(&mut app, entity, "small", None, Value::Int(1)),
        None
    );
    assert_ne!(changed(&app), before);

    let refusal = |app: &mut App| edit::<Badge>(app, entity, "0", None, Value::Int(2)).unwrap();
    assert!(refusal(&mut app).contains("immutable"));
    app.world_mut().entity_mut(entity).remove::<Unit>();
    let missing = edit::<Unit>(&mut app, entity, "small", None, Value::Int(1));
    assert!(missing.unwrap().contains("no such component"));
    app.world_mut().despawn(entity);
    assert!(refusal(&mut app).contains("has gone"));
}

#[test]
fn a_component_that_cannot_be_shown_or_edited_says_why() {
    let mut app = app();
    let entity = app
        .world_mut()
        .spawn((Badge(1), Secret(2), Transform::default()))
        .id();
    let shown = components(&mut app, entity);
    let summary = |name: &str| {
        let it = shown.iter().find(|it| it.name == name).unwrap();
        (it.note.as_str(), it.is_editable, it.fields.len())
    };
    assert_eq!(summary("Badge"), ("the component is immutable", false, 1));
    assert_eq!(summary("Secret").0, "derive `Reflect` to see its fields");
    assert_eq!(summary("Transform"), ("", true, 3));
}

#[test]
fn resources_are_listed_and_the_games_own_can_be_edited() {
    let mut app = app();
    let rows = open(
        app.insert_resource(Score(1)),
        "",
        &[(Key::Folder(Folder::Resources), 0)],
    );
    let entity = |name| match rows[2]
        .children
        .iter()
        .find(|it| it.name == name)
        .unwrap()
        .key
    {
        Key::Entity(bits) => Entity::from_bits(bits),
        folder => panic!("{folder:?}"),
    };
    assert_eq!(
        edit::<Score>(&mut app, entity("Score"), "0", None, Value::Int(5)),
        None
    );
    assert_eq!(app.world().resource::<Score>().0, 5);
    let zero = Value::Float(0.0);
    let refusal = edit::<Time<Fixed>>(
        &mut app,
        entity("Time<Fixed>"),
        "context.timestep",
        None,
        zero,
    );
    assert!(refusal.unwrap().contains("read-only"));
}

#[test]
fn entities_are_under_their_parents_and_are_found_by_name_or_component() {
    let mut app = app();
    let world = app.world_mut();
    let parent = world.spawn(Name::new("Émile")).id();
    world.spawn((Name::new("Child"), ChildOf(parent), Badge(1), Disabled));
    let keys = [
        Key::Folder(Folder::Entities),
        Key::Folder(Folder::Matches),
        Key::Entity(parent.to_bits()),
    ]
    .map(|it| (it, 0));
    let rows = open(&mut app, "", &keys);
    assert_eq!(
        (names(&rows[1]), names(&rows[1].children[0])),
        (vec!["Émile"], vec!["Child"])
    );
    assert_eq!(names(&open(&mut app, " éMI", &keys)[0]), ["Émile"]);
    assert_eq!(names(&open(&mut app, "badg", &keys)[0]), ["Child"]);
    assert_eq!(
        names(&open(&mut app, &parent.to_string(), &keys)[0]),
        ["Émile"]
    );
}

#[test]
fn a_huge_world_is_listed_a_page_at_a_time() {
    let mut app = app();
    app.world_mut().spawn_batch((0..100_000).map(Badge));
    let mut page = |first| open(&mut app, "", &[(Key::Folder(Folder::Entities), first)]).remove(1);
    let [first, second, beyond] = [0, PAGE, 1_000_000].map(&mut page);
    assert_eq!((first.child_count, first.children.len()), (100_000, PAGE));
    assert!(
        second
            .children
            .iter()
            .all(|it| !first.children.contains(it))
    );
    assert_eq!(
        (beyond.first, beyond.children.len()),
        (100_000 - PAGE, PAGE)
    );
}

#[test]
fn a_huge_component_is_shown_in_part_and_cut_text_cannot_be_edited() {
    let mut app = app();
    let unit = Unit {
        title: "é\n".repeat(1_000_000),
        scores: vec![0; 1_000_000],
        ..default()
    };
    let entity = app.world_mut().spawn(unit).id();
    let shown = components(&mut app, entity).remove(0);
    assert!(shown.fields.len() < 100 && shown.note.contains("too large"));
    assert!(
        matches!(&shown.fields[4].value, Value::Shown(it) if it.len() < 3000 && it.starts_with("é\\n"))
    );
}

#[test]
fn requests_that_wait_together_lose_no_edit_and_nothing_is_sent_unasked() {
    let mut app = app();
    let entity = app.world_mut().spawn(Unit::default()).id().to_bits();
    let component = app.world_mut().register_component::<Unit>().index();
    let mailbox = app.world().non_send::<Mailbox>().clone();
    for value in [300, 400] {
        let place = Place {
            entity,
            component,
            path: vec![Step::Field("small".into())],
        };
        let edits = vec![Edit {
            place,
            axis: None,
            value: Value::Int(value),
        }];
        mailbox.post(Request { edits, ..default() });
    }
    app.update();
    let refusals = mailbox.take_reply().unwrap().refusals;
    assert!(refusals[0].contains("300") && refusals[1].contains("400"));
    app.update();
    assert_eq!(mailbox.take_reply(), None);
}

#[test]
fn a_component_whose_debug_panics_hides_no_other() {
    #[derive(Component, Reflect, Clone)]
    #[reflect(opaque, Debug)]
    struct Cursed;

    impl std::fmt::Debug for Cursed {
        fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
            panic!("on purpose")
        }
    }

    let mut app = app();
    let entity = app.world_mut().spawn((Badge(1), Cursed)).id();
    let shown = components(&mut app, entity);
    assert_eq!(shown[0].fields[0].value, Value::Int(1));
    assert!(shown[1].note.contains("failed"));
}

#[test]
fn a_global_transform_reads_like_a_transform_and_follows_it() {
    let mut app = app();
    let entity = app.world_mut().spawn(Transform::IDENTITY).id();
    let shown = components(&mut app, entity);
    let place = |name| shown.iter().position(|it| it.name == name).unwrap();
    let (local, global) = (place("Transform"), place("GlobalTransform"));
    assert!(local < global && !shown[global].is_editable);
    assert_eq!(shown[global].fields, shown[local].fields);
}
