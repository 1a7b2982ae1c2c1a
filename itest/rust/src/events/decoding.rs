use proptest::{collection::vec, prelude::*};

use super::*;

#[derive(Event, GodotConvert, Debug, Clone, PartialEq)]
#[godot(transparent)]
struct Byte(u8);

#[derive(Event, GodotConvert, Debug, Clone, PartialEq)]
#[godot(transparent)]
struct Ratio(f32);

#[godot_test]
async fn what_does_not_fit_exactly_is_dropped_with_a_warning(test: TestContext) {
    let heard = start_listening(&test, |app| {
        app.add_godot_event_from::<Byte>("byte")
            .add_godot_event_from::<Ratio>("ratio");
    });
    for (name, payload, described) in [
        ("number", "'7'", "String `7`"),
        ("number", "7.0", "float `7.0`"),
        ("number", "true", "bool `true`"),
        ("number", "null", "null"),
        (
            "number",
            "{'amount': [1]}",
            "Dictionary (String `amount`: Array)",
        ),
        ("number", "RefCounted.new()", "a RefCounted"),
        ("byte", "256", "int `256`"),
        ("byte", "-1", "int `-1`"),
        ("ratio", "1", "int `1`"),
        ("ratio", "1e300", "float `1"),
    ] {
        assert!(!script_calls(
            &test,
            &format!("send_event('{name}', {payload})")
        ));
        test.expect_log(&[
            &format!("WARNING: the event `{name}` with {described}"),
            "does not convert",
        ]);
    }
    test.run_script(
        "var it := Node.new(); it.free(); BevyAppSingleton.send_event('number', it)",
        &[],
    );
    test.expect_log(&["`number` with a freed object was dropped"]);
    assert!(!script_calls(&test, "send_events('number', [1, 2.5, 3])"));
    test.expect_log(&["`number` with float `2.5`"]);
    assert!(!script_calls(&test, "send_events('number', 4)"));
    test.expect_log(&["`number` with int `4`", "takes an array"]);
    test.frame().await;
    assert_eq!(heard.take(), [1, 3]);
}

#[godot_test]
async fn an_unknown_name_lists_the_known_ones_once_however_often_it_is_sent(test: TestContext) {
    start_listening(&test, |app| {
        app.add_godot_event_from::<Byte>("byte");
    });
    test.run_script(
        "for i in 1000: BevyAppSingleton.send_event('nubmer', 1)",
        &[],
    );
    test.expect_log(&[
        "WARNING: the event `nubmer` with int `1`",
        "`byte`, `number`",
    ]);
    assert!(!script_calls(&test, "send_event('', 1)"));
    test.expect_log(&["WARNING: the event `` with", "no such name"]);
}

#[godot_test]
async fn a_name_registered_twice_is_an_error_at_start_and_the_first_stands(test: TestContext) {
    let heard = start_listening(&test, |app| {
        app.add_godot_event_from::<Byte>("number")
            .add_godot_event_from::<Byte>("");
    });
    test.expect_log(&[
        "ERROR: the name `number` is registered twice",
        "Number`",
        "Byte`",
    ]);
    test.expect_log(&["ERROR", "Byte` is registered with an empty name"]);
    script_calls(&test, "send_event('number', 1)");
    test.frame().await;
    assert_eq!(heard.take(), [1]);
}

#[godot_test]
async fn a_unit_event_takes_null_and_a_panicking_mapper_skips_only_its_event(test: TestContext) {
    let heard = start_listening(&test, |app| {
        app.add_godot_event("over", |payload| payload.is_nil().then_some(Number(0)))
            .add_godot_event::<Number>("cursed", |_| panic!("bad mapper"));
    });
    // A panic that reached the script would abort it before the second call.
    test.run_script(
        "BevyAppSingleton.send_event('cursed', 1); BevyAppSingleton.send_event('over', null)",
        &[],
    );
    test.frame().await;
    assert_eq!(heard.take(), [0]);
    test.expect_log(&[
        "mapper of the event `cursed`, given int `1`, panicked",
        "bad mapper",
    ]);
    test.expect_log(&["[panic", "bad mapper"]);
}

#[godot_test]
async fn send_events_takes_every_kind_of_array(test: TestContext) {
    #[derive(Event, Debug, Clone, PartialEq)]
    struct Printed(String);
    let heard = Trace::<Printed>::new();
    test.start_core(|app| {
        heard.observe(app.add_godot_event("any", |it| Some(Printed(it.to_string()))));
    });
    for (array, expected) in [
        ("[]", ""),
        ("[1, 'a']", "1 a"),
        ("[1, 2] as Array[int]", "1 2"),
        ("PackedByteArray([1, 255])", "1 255"),
        ("PackedInt32Array([-1])", "-1"),
        ("PackedInt64Array([1 << 40])", "1099511627776"),
        ("PackedFloat32Array([0.5])", "0.5"),
        ("PackedFloat64Array([0.25])", "0.25"),
        ("PackedStringArray(['a', 'b'])", "a b"),
        ("PackedVector2Array([Vector2.ONE])", "(1.0, 1.0)"),
        ("PackedVector3Array([Vector3.UP])", "(0.0, 1.0, 0.0)"),
        ("PackedVector4Array([Vector4.ONE])", "(1.0, 1.0, 1.0, 1.0)"),
        ("PackedColorArray([Color.RED])", "(1.0, 0.0, 0.0, 1.0)"),
    ] {
        assert!(script_calls(&test, &format!("send_events('any', {array})")));
        test.frame().await;
        assert_eq!(
            heard
                .take()
                .into_iter()
                .map(|it| it.0)
                .collect::<Vec<_>>()
                .join(" "),
            expected
        );
    }
}

#[godot_test]
async fn a_payload_that_contains_itself_is_described_and_dropped(test: TestContext) {
    start_listening(&test, |_| {});
    test.run_script(
        "var it := []; it.append(it); BevyAppSingleton.send_event('number', it); it.clear()",
        &[],
    );
    test.expect_log(&["`number` with Array (Array) was dropped"]);
}

#[derive(Debug, Clone)]
enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Freed,
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
}

impl Value {
    fn any() -> impl Strategy<Value = Self> {
        let leaf = prop_oneof![
            Just(Self::Nil),
            Just(Self::Freed),
            any::<bool>().prop_map(Self::Bool),
            prop_oneof![-300..300_i64, any::<i64>()].prop_map(Self::Int),
            prop_oneof![(0..300).prop_map(f64::from), proptest::num::f64::ANY]
                .prop_map(Self::Float),
            "[^\0]{0,80}".prop_map(Self::Text),
            vec(any::<u8>(), 0..4).prop_map(Self::Bytes),
        ];
        leaf.prop_recursive(4, 40, 10, |inner| {
            prop_oneof![
                vec(inner.clone(), 0..10).prop_map(Self::List),
                vec((inner.clone(), inner), 0..10).prop_map(Self::Map)
            ]
        })
    }

    fn variant(&self) -> Variant {
        match self {
            Self::Nil => Variant::nil(),
            Self::Bool(it) => it.to_variant(),
            Self::Int(it) => it.to_variant(),
            Self::Float(it) => it.to_variant(),
            Self::Text(it) => it.to_variant(),
            Self::Freed => {
                let node = Node::new_alloc();
                let variant = node.to_variant();
                node.free();
                variant
            }
            Self::Bytes(it) => PackedByteArray::from(it.as_slice()).to_variant(),
            Self::List(it) => it
                .iter()
                .map(Self::variant)
                .collect::<VarArray>()
                .to_variant(),
            Self::Map(entries) => {
                let mut dictionary = VarDictionary::new();
                entries
                    .iter()
                    .for_each(|(key, value)| dictionary.set(&key.variant(), &value.variant()));
                dictionary.to_variant()
            }
        }
    }

    fn as_byte(&self) -> Option<Byte> {
        match *self {
            Self::Int(it) => it.try_into().ok().map(Byte),
            _ => None,
        }
    }
}

#[godot_test(timeout = 3600)]
async fn any_payload_is_delivered_exactly_or_dropped_with_a_warning(test: TestContext) {
    check_model(
        (Value::any(), any::<[bool; 2]>()),
        async |(value, [is_early, as_many])| {
            let (expected, is_whole): (Vec<_>, _) = match (value, as_many) {
                (Value::Bytes(bytes), true) => (bytes.iter().copied().map(Byte).collect(), true),
                (Value::List(list), true) => (
                    list.iter().filter_map(Value::as_byte).collect(),
                    list.iter().all(|it| it.as_byte().is_some()),
                ),
                (_, true) => (vec![], false),
                (_, false) => (
                    value.as_byte().into_iter().collect(),
                    value.as_byte().is_some(),
                ),
            };
            let heard = Trace::<Byte>::new();
            let method = if *as_many {
                "send_events"
            } else {
                "send_event"
            };
            let send = || {
                test.app()
                    .call(method, &["byte".to_variant(), value.variant()])
            };
            BevyApp::restart(&test.app()).unwrap();
            is_early.then(send);
            test.start_core(|app| heard.observe(app.add_godot_event_from::<Byte>("byte")));
            if !is_early {
                ensure_eq("accepted", send().to(), is_whole)?;
            }
            test.frame().await;
            ensure_eq("events", heard.take(), expected)?;
            ensure_eq(
                "silent",
                test.take_logs(&["WARNING: the event `byte` with"])
                    .is_empty(),
                is_whole,
            )
        },
    )
    .await;
}

#[godot_test]
async fn a_flood_of_bad_values_gives_a_few_warnings(test: TestContext) {
    start_listening(&test, |_| {});
    test.run_script(
        "for i in 10000: BevyAppSingleton.send_event('number', i + 0.5)",
        &[],
    );
    assert_eq!(test.take_logs(&["`number` with float"]).len(), 10);
}
