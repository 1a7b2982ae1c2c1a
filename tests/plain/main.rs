//! The tests that need no engine. Those that do are in `itest/`.

mod inspector;
mod neighbors;
mod plain_app;
mod structure;

#[test]
fn mistakes_in_a_mapping_are_compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
