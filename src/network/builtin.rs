//! The models that are compiled into the library: every `models/NAME.onnx`.

/// The model that is opened if the host names none.
pub const DEFAULT: &str = "damping";

static MODELS: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/models.rs"));

/// The names of the built-in models.
pub fn list_names() -> Vec<&'static str> {
    MODELS.iter().map(|(name, _)| *name).collect()
}

/// The file of the built-in model of this name.
pub fn find_bytes(name: &str) -> Option<&'static [u8]> {
    MODELS.iter().find(|(model_name, _)| *model_name == name).map(|(_, bytes)| *bytes)
}
