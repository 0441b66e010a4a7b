//! The generated bindings are current and fully documented. `make header` rewrites them.

use std::path::Path;

use landau_bindgen::{choose_abi, generate_files, parse_function};

#[test]
fn generated_files_are_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (path, expected) in generate_files(root).unwrap() {
        let actual = std::fs::read_to_string(root.join(path)).unwrap();
        assert!(actual == expected, "{path} is stale: run `make header`");
    }
}

#[test]
fn generator_rejects_each_gap_in_documentation() {
    let lines = [
        ("/// Scales a value.", "no doc comment"),
        ("/// @param[in] factor The factor.", "no `@param` for `factor`"),
        ("/// @param[in,out] value The value.", "no `@param` for `value`"),
        ("/// @return The old value.", "no `@return`"),
    ];
    let parse_without = |omitted: &str| {
        let docs: String =
            lines.iter().filter(|line| line.0 != omitted).flat_map(|line| [line.0, "\n"]).collect();
        parse_function(&format!(
            "{docs} extern \"C\" fn landau_scale(factor: f64, value: *mut f64) -> f64 {{}}"
        ))
    };
    assert!(parse_without("").is_ok());
    for (line, expected) in lines {
        let message = parse_without(line).err().expect(line).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn abi_number_increases_only_when_a_declaration_changes() {
    let choose =
        |declarations: [&str; 2]| choose_abi("7\na { double x }\n", &declarations.map(String::from)).unwrap();
    assert_eq!(choose(["a { double x }", "void added(void)"]), 7);
    assert_eq!(choose(["a { double x; double y }", "void added(void)"]), 8);
}
