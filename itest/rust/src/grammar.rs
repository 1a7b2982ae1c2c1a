//! Every form of the mapping grammar. Its compile errors are in `tests/ui`.

use godot::{
    classes::{ClassDb, Curve},
    register::info::{PropertyHint, PropertyUsageFlags},
};

use crate::support::*;

#[derive(GodotConvert, Var, Export, Debug, Default, Clone, Copy, PartialEq)]
#[godot(via = i64)]
pub enum Stance {
    #[default]
    Calm,
    Angry,
}

type Place = Vec2;

/// The class that the editor's test opens.
#[derive(Component, Debug, Clone, PartialEq, GodotNode)]
#[gdbevy(base = Node2D, class_name = Goblin, require(Hostile))]
#[gdbevy(require(stats: Stats { health(as = i32, default = 30, sync = two_way), mana(as = i32) }))]
#[gdbevy(require(pace: Pace, as = f32, default = 50.0, with = halve, description = "Twice the real pace."))]
pub struct Monster {
    /// How far it sees, in pixels.
    #[gdbevy(export, sync = two_way, hint = RANGE, hint_string = format!("0,{}", 500))]
    sight: f32,
    #[gdbevy(export, default = "Grik", sync = two_way)]
    title: String,
    #[gdbevy(export, sync = two_way)]
    stance: Stance,
    #[gdbevy(export, default = Vec2::new(1.0, 2.0), sync = two_way)]
    home: Place,
    #[gdbevy(export, sync = to_godot)]
    wind: Vec3,
    #[gdbevy(export)]
    facing: Quat,
    #[gdbevy(export)]
    falloff: Option<GodotResourceHandle<Curve>>,
    #[gdbevy(export, default = 3, sync = two_way)]
    r#type: u8,
    #[cfg(any())]
    #[gdbevy(export)]
    absent: NoSuchType,
    #[cfg_attr(all(), gdbevy(export, as = i32, with = to_bool))]
    is_boss: bool,
    grudge: u32,
}

impl Default for Monster {
    fn default() -> Self {
        Self {
            sight: 120.0,
            title: String::new(),
            stance: Stance::Angry,
            home: Vec2::ZERO,
            wind: Vec3::X,
            facing: Quat::IDENTITY,
            falloff: None,
            r#type: 0,
            is_boss: true,
            grudge: 77,
        }
    }
}

#[derive(Component, Default, Clone)]
struct Hostile;

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Pace(pub f32);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Stats {
    pub health: i32,
    pub mana: i32,
    pub luck: i32,
}

impl Default for Stats {
    fn default() -> Self {
        Self {
            health: 1,
            mana: 2,
            luck: 3,
        }
    }
}

fn halve(value: f32) -> f32 {
    value / 2.0
}

fn to_bool(value: i32) -> bool {
    value != 0
}

#[godot_test]
async fn a_default_key_beats_the_components_default_and_a_converter_starts_from_godots(
    test: TestContext,
) {
    let goblin = test.add(Goblin::new_alloc());
    test.frame().await;
    let expected = Monster {
        title: "Grik".into(),
        home: Vec2::new(1.0, 2.0),
        r#type: 3,
        is_boss: false,
        ..default()
    };
    assert_eq!(test.component(&goblin), Some(expected));
    assert_eq!(
        test.component(&goblin),
        Some(Stats {
            health: 30,
            mana: 2,
            luck: 3
        })
    );
    assert_eq!(test.component(&goblin), Some(Pace(25.0)));
    assert!(test.component::<Hostile>(&goblin).is_some());
}

#[godot_test]
async fn built_in_types_enums_and_raw_names_need_no_converter(test: TestContext) {
    let mut goblin = test.add(Goblin::new_alloc());
    let node = [("it", goblin.to_variant())];
    goblin.bind_mut().facing = Quaternion::new(0.0, 1.0, 0.0, 0.0);
    test.run_script("it.falloff = Curve.new()", &node);
    test.frame().await;
    test.run_script(
        "it.title = 'Zog'; it.stance = 0; it.home.y = 9; it.type = 7; it.health = 5",
        &node,
    );
    test.edit(&goblin, |entity| {
        entity.get_mut::<Monster>().unwrap().wind = Vec3::new(1.0, 2.0, 3.0);
    });
    test.frame().await;
    let it: Monster = test.component(&goblin).unwrap();
    assert_eq!(
        (it.title.as_str(), it.stance, it.home, it.r#type),
        ("Zog", Stance::Calm, Vec2::new(1.0, 9.0), 7)
    );
    assert_eq!(it.facing, Quat::from_xyzw(0.0, 1.0, 0.0, 0.0));
    assert_eq!(it.falloff.unwrap().get(), goblin.bind().falloff);
    assert_eq!(goblin.bind().get_wind(), Vector3::new(1.0, 2.0, 3.0));
    assert_eq!(test.component::<Stats>(&goblin).unwrap().health, 5);
}

#[godot_test]
async fn the_inspector_gets_hints_drop_downs_and_groups(_: TestContext) {
    let properties = ClassDb::singleton()
        .class_get_property_list_ex("Goblin")
        .no_inheritance(true)
        .done();
    let listed = properties.iter_shared().map(|it| {
        let is_group = it
            .at("usage")
            .to::<PropertyUsageFlags>()
            .is_set(PropertyUsageFlags::GROUP);
        match (is_group, it.at("hint").to()) {
            (true, _) => format!("[{}]", it.at("name")),
            (_, PropertyHint::NONE) => it.at("name").to_string(),
            (_, hint) => format!("{}({hint:?} {})", it.at("name"), it.at("hint_string")),
        }
    });
    let listed = listed.collect::<Vec<_>>().join(" ");
    assert_eq!(
        listed,
        "sight(RANGE 0,500) title stance(ENUM Calm:0,Angry:1) home wind facing \
         falloff(RESOURCE_TYPE Curve) type is_boss pace [stats] health mana"
    );
}

#[godot_test]
async fn explicit_beats_authored_which_beats_default(test: TestContext) {
    test.frame().await;
    let (mut goblin, plain) = (test.add(Goblin::new_alloc()), test.add(node("Plain")));
    goblin.bind_mut().set_health(64);
    goblin.bind_mut().pace = 8.0;
    let pure = test.world(|world| {
        world.spawn((GodotNodeHandle::new(&goblin), Monster::default(), Pace(1.0)));
        world.spawn((GodotNodeHandle::new(&plain), Monster::default()));
        world.spawn(Monster::default()).id()
    });
    test.frame().await;
    assert_eq!(test.component(&goblin), Some(Pace(1.0)));
    assert_eq!(test.component::<Stats>(&goblin).unwrap().health, 64);
    assert_eq!(test.component(&plain), Some(Pace(25.0)));
    assert_eq!(
        test.world(|world| world.get::<Stats>(pure).unwrap().health),
        30
    );
}

#[godot_test]
async fn tuple_fields_are_numbered_and_a_script_may_extend_the_class(test: TestContext) {
    #[derive(Component, Debug, Clone, Default, PartialEq, GodotNode)]
    struct Pair(
        #[gdbevy(export)] i32,
        bool,
        #[gdbevy(export, sync = two_way)] f64,
    );
    let mut node = test.add_script("extends PairBevyComponent\nfunc _ready(): value0 = 4");
    test.frame().await;
    node.set("value2", &0.5.to_variant());
    test.frame().await;
    assert_eq!(test.component(&node), Some(Pair(4, false, 0.5)));
}

#[godot_test]
async fn one_creation_only_field_may_feed_many_components(test: TestContext) {
    #[derive(GodotClass, BevyComponents)]
    #[class(init, base = Node)]
    #[gdbevy(require(Hostile), require(Stats { health: r#max, mana: r#max }))]
    struct Troll {
        #[init(val = 9)]
        #[gdbevy(component = Might)]
        r#max: i32,
    }
    #[derive(Component, Clone)]
    struct Might(i32);
    let troll = test.add(Troll::new_alloc());
    test.frame().await;
    assert_eq!(
        test.component(&troll),
        Some(Stats {
            health: 9,
            mana: 9,
            luck: 3
        })
    );
    assert_eq!(test.component::<Might>(&troll).unwrap().0, 9);
    assert!(test.component::<Hostile>(&troll).is_some());
}

/// The derives must go by types, not by their names.
mod lookalikes {
    use bevy::prelude::Component;
    use godot::{
        obj::NewAlloc,
        prelude::{Export, GodotConvert, ToGodot, Var},
    };
    use godot_bevy::GodotNode;
    use godot_bevy_testkit::{TestContext, godot_test};

    #[derive(GodotConvert, Var, Export, Debug, Default, Clone, PartialEq)]
    #[godot(transparent)]
    struct Vec2(i32);

    type Array = i32;

    #[derive(Component, Clone, Default, GodotNode)]
    #[gdbevy(class_name = Mapping, require(Field))]
    struct Live {
        #[gdbevy(export, sync = two_way)]
        slot: Vec2,
        #[gdbevy(export, sync = two_way)]
        base: Array,
    }

    #[derive(Component, Default)]
    struct Field;

    #[godot_test]
    async fn types_named_like_ours_or_godots_are_the_games_own(test: TestContext) {
        let mut node = test.add(Mapping::new_alloc());
        test.frame().await;
        node.set("slot", &3.to_variant());
        node.set("base", &4.to_variant());
        test.frame().await;
        assert_eq!(
            test.component::<Live>(&node).map(|it| (it.slot, it.base)),
            Some((Vec2(3), 4))
        );
    }
}

#[derive(Component, Default)]
struct Feral;

type Untamed = Feral;
type Homeless = Stray;

#[derive(Component, Default, GodotNode)]
#[gdbevy(class_name = Dingo, require(Feral), require(Untamed), require(Homeless))]
struct Stray {
    #[gdbevy(export, default = 3)]
    fleas: i32,
}

#[godot_test]
async fn a_component_under_two_names_gives_an_error_and_the_rest_go_on(test: TestContext) {
    let dingoes = [(); 2].map(|()| test.add(Dingo::new_alloc()));
    test.frame().await;
    test.expect_log(&["ERROR", "Dingo builds", "Feral` twice"]);
    test.expect_log(&["ERROR", "Dingo builds", "Stray` twice"]);
    let (entity, plain) = (
        test.entity(&dingoes[1]).unwrap(),
        test.world(|world| world.spawn(Stray::default()).id()),
    );
    assert_eq!(
        test.world(|world| world.get::<Stray>(entity).unwrap().fleas),
        3
    );
    assert!(test.has::<Feral>(entity) && test.has::<Feral>(plain));
}
