use std::cell::Cell;

use super::*;

#[godot_test]
async fn a_lossy_conversion_does_not_feed_back_and_an_equal_output_still_publishes(
    test: TestContext,
) {
    in_every_setting(&test, async |it| {
        it.frame().await;
        it.edit(|tuning| tuning.level = 8);
        it.frame().await;
        it.frame().await;
        assert_eq!((it.bevy().level, it.godot("level")), (8, 50.0));

        it.set_in(Update, "level", 10.0);
        it.edit_in(Update, |tuning| tuning.level = 9);
        it.frame().await;
        it.frame().await;
        assert_eq!((it.bevy().level, it.godot("level")), (9, 50.0));
    })
    .await;
}

#[godot_test]
async fn strings_sync_and_are_converted_only_when_they_change(test: TestContext) {
    thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
    #[derive(Component, Clone)]
    struct Motto(String);
    #[derive(Component, Clone)]
    struct Team(String);
    #[derive(GodotClass, BevyComponents)]
    #[class(init, base = Node)]
    struct Banner {
        #[export]
        #[gdbevy(component = Motto, sync = two_way, with = String::from, into = counted)]
        motto: GString,
        #[export]
        #[gdbevy(component = Team, sync = two_way)]
        team: StringName,
    }
    fn counted(text: String) -> GString {
        CALLS.set(CALLS.get() + 1);
        GString::from(&text)
    }

    let mut banner = test.add(Banner::new_alloc());
    test.frame().await;
    banner.set("motto", &"Vorwärts 🐉".to_variant());
    test.insert(&banner, Team("blue".into()));
    test.frame().await;
    assert_eq!(test.component::<Motto>(&banner).unwrap().0, "Vorwärts 🐉");
    assert_eq!(banner.bind().team, "blue");

    test.insert(&banner, Motto("Halt".into()));
    banner.bind_mut().team = "red".into();
    test.frames(5).await;
    assert_eq!(test.component::<Team>(&banner).unwrap().0, "red");
    assert_eq!(
        (banner.bind().motto.to_string(), CALLS.get()),
        ("Halt".into(), 1)
    );
}

#[godot_test]
async fn a_panic_in_a_converter_skips_only_that_value(test: TestContext) {
    #[derive(Component, Clone, Default, GodotNode)]
    #[gdbevy(require(spare: Spare, as = i32, default = 1))]
    struct Fragile {
        #[gdbevy(export, sync = two_way, with = checked, into = checked)]
        first: i32,
        #[gdbevy(export, sync = two_way)]
        second: i32,
    }
    #[derive(Component, Clone)]
    struct Spare(i32);
    fn checked(value: i32) -> i32 {
        assert!(value >= 0, "negative");
        value
    }
    let expect_one = |what: &str| {
        test.expect_log(&[
            what,
            "FragileBevyComponent `/root/Test/",
            "panicked and was skipped: negative",
        ]);
        test.expect_log(&["[panic", "negative"]);
    };

    let (mut node, mut stillborn) = (
        test.add(FragileBevyComponent::new_alloc()),
        test.add(FragileBevyComponent::new_alloc()),
    );
    stillborn.bind_mut().set_first(-1);
    test.frame().await;
    expect_one("making `");
    assert!(test.component::<Fragile>(&stillborn).is_none());
    assert_eq!(test.component::<Spare>(&stillborn).unwrap().0, 1);

    node.bind_mut().set_first(-1);
    node.bind_mut().set_second(5);
    test.frames(3).await;
    expect_one("the `with` converter");
    assert_eq!(
        test.component::<Fragile>(&node)
            .map(|it| (it.first, it.second)),
        Some((0, 5))
    );

    test.insert(
        &node,
        Fragile {
            first: -2,
            second: 6,
        },
    );
    test.frames(3).await;
    expect_one("the `into` converter");
    assert_eq!(node.bind().get_second(), 6);
}

#[godot_test]
async fn an_immutable_component_publishes_when_it_is_replaced(test: TestContext) {
    #[derive(Component, Default, GodotNode)]
    #[component(immutable)]
    struct Rank(#[gdbevy(export, sync = to_godot)] u8);
    let node = test.add(RankBevyComponent::new_alloc());
    test.frame().await;
    test.insert(&node, Rank(3));
    test.frame().await;
    assert_eq!(node.bind().get_value0(), 3);
}
